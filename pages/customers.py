"""Who will order, who is overdue and who has left, and what to offer each."""

from eventlens.ui.customers.page import show_customers
from eventlens.ui.result import result_page
from eventlens.ui.training import show_unfinished

if run := result_page("Customers", "baskets"):
    if run.is_finished():
        show_customers(run)
    else:
        show_unfinished(run)
