"""Generated cascades, real sequences explained, and what comes next."""

from eventlens.findings.events import prediction_finding
from eventlens.runs.jobs.network import results
from eventlens.ui.cascades.generated import show_generated, show_realism
from eventlens.ui.cascades.open_sequences import show_open_sequences
from eventlens.ui.cascades.quality import show_quality
from eventlens.ui.cascades.reach import show_reach
from eventlens.ui.cascades.sequence import show_real_sequence, show_typed_sequence
from eventlens.ui.network.edges import show_notes
from eventlens.ui.result import result_page, show_finding, show_tabs
from eventlens.ui.training import show_unfinished

if run := result_page("Cascades", "network"):
    if run.is_finished():
        show_finding(prediction_finding(results(run)))
        show_notes(run)
        views = {
            "Generate": show_generated,
            "Real against generated": show_realism,
            "A real sequence": show_real_sequence,
            "Your own sequence": show_typed_sequence,
            "Open sequences": show_open_sequences,
            "Reach": show_reach,
            "Prediction quality": show_quality,
        }
        show_tabs(run, views)
    else:
        show_unfinished(run)
