"""The order part of the HTML report."""

import re

import pandas as pd
import pytest

from eventlens.reports.orders import baskets_results, sweep_results

pytestmark = pytest.mark.slow


def text_of(blocks):
    """Without the packed numbers of the charts, in which any few letters occur."""
    return re.sub(r'"bdata":"[^"]*"', "", "\n".join(blocks))


def customers_counted(html):
    statuses = html.partition("Who orders when")[2].partition("</table>")[0]
    return sum(map(int, re.findall(r'</span></td><td class="figure">(\d+)</td>', statuses)))


def test_it_follows_later_uploads_and_names_no_customer(eventlens, exports, file, run):
    before = text_of(baskets_results(run))
    newcomer = file("Who,Ref,When,What,Town\nZelda,9,02/05/2024,Item 01,Tromsø\n")
    eventlens("refresh", run.folder, newcomer)
    after = text_of(baskets_results(run))
    known = pd.read_csv(exports / "first.csv")
    assert ("as of 2024-04-30" in before, "as of 2024-05-02" in after) == (True, True)
    assert customers_counted(before) == known["Who"].nunique() == customers_counted(after) - 1
    assert "In the 180 days after 2024-05-02" in after
    values = {"Zelda", "Tromsø", "Oslo", "Bergen", *known["Who"]}
    assert not values & set(re.findall(r"\w+", before + after))


def test_a_sweep_of_one_seed_reports_no_spread(sweep):
    html = text_of(sweep_results(sweep))
    assert "Validation error" in html
    assert "Spread over seeds" not in html
