"""Small files in the forms that need no correction, to fill in or to compare with."""

import streamlit as st

from eventlens.ui.tables import download

TEMPLATES = {
    "Event log": (
        "A row for each event. Times are dates or numbers. Without a sequence, it is one stream.",
        "sequence_id,time,marker\n"
        "case-1,2025-03-02 09:15,database\n"
        "case-1,2025-03-02 09:17,checkout\n"
        "case-2,2025-03-04 14:02,search\n",
    ),
    "Orders with dates": (
        "A row for each item. Only the customer and the date are needed.",
        "customer_id,date,item,order_id,category,quantity\n"
        "C-17,2025-03-02,Milk,1001,Dairy,2\n"
        "C-17,2025-03-02,Apples,1001,Fruit,6\n"
        "C-17,2025-03-09,Coffee,1042,Drinks,1\n",
    ),
    "Orders with gaps": (
        "For histories that have only the days since the previous order.",
        "customer_id,order_number,days_since_prior,item\n"
        "C-17,1,,Milk\n"
        "C-17,1,,Apples\n"
        "C-17,2,7,Coffee\n",
    ),
}


def show_templates() -> None:
    st.write(
        "Columns are recognised by their usual names, and you can correct the guess. Exports "
        "from Shopify, WooCommerce, Amazon, Etsy, Stripe, GA4, Elastic, alarm consoles and "
        "process-mining tools work as they are."
    )
    for title, (meaning, text) in TEMPLATES.items():
        words, example = st.columns([2, 3])
        example.code(text, language=None)
        with words:
            st.write(f"**{title}.** {meaning}")
            download("Template", text.encode, title.lower(), "template.csv", f"{title}, as CSV.")
