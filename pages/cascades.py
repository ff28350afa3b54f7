"""Generated cascades, real sequences explained, and what comes next."""

from eventlens.findings import prediction_finding
from eventlens.ui.cascades.generated import show_generated
from eventlens.ui.cascades.quality import show_quality
from eventlens.ui.cascades.reach import show_reach
from eventlens.ui.cascades.realism import show_realism
from eventlens.ui.cascades.sequence import show_real_sequence
from eventlens.ui.cascades.typed import show_typed_sequence
from eventlens.ui.network.notes import show_notes
from eventlens.ui.progress import show_unfinished
from eventlens.ui.result import result_page, show_finding, show_tabs

if run := result_page("Cascades", "network"):
    if run.is_finished():
        show_finding(prediction_finding(run.metrics()))
        show_notes(run)
        views = {
            "Generate": show_generated,
            "Real against generated": show_realism,
            "A real sequence": show_real_sequence,
            "Your own sequence": show_typed_sequence,
            "Reach": show_reach,
            "Prediction quality": show_quality,
        }
        show_tabs(run, views)
    else:
        show_unfinished(run)
