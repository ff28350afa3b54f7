import pandas as pd
import pytest

from mmrnn_core import find_fees
from mmrnn_core.data.fees import Fees, is_fee, without_items

FEES = """POSTAGE; DOTCOM  POSTAGE ; Next Day Carriage; Shipping & Handling; P&P; shipping_fee
UPS Ground; Standard Shipping (3-5 days); Delivery to France; Route Package Protection
Bank Charges; AMAZON FEE; Sales commission; PACKING CHARGE; Small order surcharge; VAT 20%
Manual; Price adjustment; Rounding; Discount; 10% discount; Discount code SAVE10; Tip; Driver tip
Bottle deposit; Pfand 0,25 €; Gift wrap; Gift Wrapping; Versandkosten; DHL Paket; Trinkgeld
Nachnahmegebühr; Frais de port; Frais d’expédition; Livraison à domicile; Gastos de envío; Propina
Spese di spedizione; Sconto; Verzendkosten; Statiegeld; Frete; Доставка; 送料"""
PRODUCTS = """Postage stamp album; Coffee; Toffee; Delivery van; FRENCH CARRIAGE LANTERN
Shipping box; Shipping labels (100); Packing tape; PG Tips; Asparagus Tips; Manual juicer; Pull-Ups
Manual - Espresso machine; Porto - Ruby; Quick charge; BOTANICAL LAVENDER GIFT WRAP; Kaffee; Café
Gift wrap (red); Safe deposit box; Tax guide; Discount sticker roll; Gift Voucher £20.00; 12345
Versandtasche; Freight train set; Feeding bottle; Express rice; Pet portrait commission
UPS (1500 VA)"""


def names(text):
    return pd.Index(text.replace("\n", "; ").split("; "))


def lines(*rows):
    return pd.DataFrame(rows, columns=["customer_id", "item", "category"])


def test_fees_are_told_from_products_by_their_whole_name():
    assert list(names(FEES)[~is_fee(names(FEES))]) == []
    assert list(names(PRODUCTS)[is_fee(names(PRODUCTS))]) == []


@pytest.mark.parametrize(("members", "found"), [(2, ["Zone 0", "Zone 1"]), (11, [])])
def test_a_small_category_of_shipping_is_set_aside_whole(members, found):
    zones = [(1, f"Zone {zone}", "Shipping") for zone in range(members)]
    assert find_fees(lines((1, "Tea", "Drinks"), *zones)) == found


def test_a_couriers_deliveries_are_its_products():
    table = lines((1, "Express delivery", None), (2, "Postage", None), (3, "Box", None))
    assert find_fees(table) == Fees.of(table).among(table) == []


def test_a_later_table_adds_its_own_fees_and_corrections_hold():
    first, later = lines((1, "Tea", None), (1, "Postage", None)), lines((1, "Tip", None))
    assert Fees.of(first).among(later) == ["Postage", "Tip"]
    assert Fees.of(first, set_aside=["Tea"], keep=["Postage", "Tip"]).among(later) == ["Tea"]


def test_items_that_are_numbers_are_given_as_text():
    assert list(without_items(lines((1, 7, None), (1, 8, None)), ["7"])["item"]) == [8]


def test_a_code_goes_by_its_usual_name():
    names = ["Postage", "Mug", "Mug", "Adjustment"]
    assert find_fees(lines(*((1, code, None) for code in "PMMM")).assign(item_name=names)) == ["P"]
