import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workflows.lib.analysers import LANGUAGES, analyse, passage_terms
from workflows.lib.languages import languages_of
from workflows.resources.knowledge import changes
from workflows.resources.knowledge.search import WordIndex, search

# For each language, a passage on returns and one on delivery; then questions for each, and one that neither answers.
CASES = {
    "ko": (
        "환불은 영업일 기준 오일 이내에 처리됩니다. 책을 돌려보낼 수 있습니다.",
        "무료배송이 가능하며 택배로 보내 드립니다.",
        ["환불", "환불을 받을 수 있나요?", "책", "책이"],
        ["배송", "택배는 언제 오나요?"],
        "주차장이 있습니까?",
    ),
    "ar": (
        "يمكنك إرجاع المنتجات خلال ثلاثين يوما، والفاتورة مطلوبة.",
        "يصل طلبك في يومين، وبالشحن السريع في يوم واحد.",
        ["الإرجاع", "ارجاع", "فاتورة", "أين فاتورتي؟", "مُنْتَج"],
        ["شحن", "متى يصل الطلب؟", "والطلب"],
        "هل في المتجر موقف؟",
    ),
    "he": (
        "אפשר לבטל את ההזמנה ולקבל החזר מלא תוך שבועיים.",
        "המשלוח מגיע עם שליח עד הבית.",
        ["הזמנה", "בהזמנה", "ההחזר"],
        ["משלוח", "למשלוח"],
        "איפה יש את החניה?",
    ),
    "de": (
        "Rücksendungen sind kostenlos, wenn die Bücher ungelesen sind.",
        "Die Versandkosten für die Lieferung trägt der Händler.",
        ["Rücksendung", "Ruecksendung", "Kann ich das Buch umtauschen?"],
        ["Versand", "Lieferungen", "Expresslieferung"],
        "Wo sind die Parkplätze für die Kunden?",
    ),
    "tr": (
        "Ürünlerin iadesi otuz gün içinde ücretsiz olarak yapılır.",
        "Siparişiniz İstanbul deposundan kargoya verilir.",
        ["iade", "İADE", "ürünü", "urun"],
        ["kargom nerede?", "siparis", "istanbul"],
        "Bir otopark var mı?",
    ),
    "fr": (
        "Les articles sont remboursés dans un délai de trente jours.",
        "L'expédition des journaux est gratuite pour les abonnés.",
        ["remboursement"],
        ["expedition", "Où est mon journal ?"],
        "Où est le parking de la boutique ?",
    ),
    "ru": (
        "Возврат товаров возможен в течение тридцати дней.",
        "Доставку выполняет курьер, а трек приходит в WhatsApp messages.",
        ["возврата", "товар"],
        ["Сколько стоит доставка?", "message"],
        "Где в городе парковка?",
    ),
    "zh": (
        "商品可以在三十天内退\n货，税款一并退还。",
        "订单满五十元可以免费配送。",
        ["怎么退货？", "税"],
        ["配送要多久"],
        "可以停车吗",
    ),
    "ja": (
        "返品は三十日以内なら無料でできます。",
        "ご注文はコンビニでも受け取れます。",
        ["返品したいです"],
        ["注文を変更できますか", "ｺﾝﾋﾞﾆ"],
        "駐車場はありますか",
    ),
}


@pytest.mark.parametrize("language", CASES)
def test_a_word_is_found_in_any_of_its_forms_and_a_stop_word_finds_nothing(db, language):
    returns, delivery, of_returns, of_delivery, unanswered = CASES[language]
    collection = changes.create_collection("Shop", by=None)
    changes.add_document(collection, "shop.md", f"# 1\n{returns}\n# 2\n{delivery}".encode(), by=None)
    expected = {asked: ["1"] for asked in of_returns} | {asked: ["2"] for asked in of_delivery} | {unanswered: []}
    assert {asked: [hit.heading for hit in search(collection, asked)] for asked in expected} == expected


def test_each_passage_of_a_document_in_two_languages_has_its_own():
    english = "Goods can be sent back within thirty days, and we pay for the postage if they arrived broken."
    german = "Waren können innerhalb von dreißig Tagen zurückgeschickt werden, und wir übernehmen das Porto."
    assert languages_of([english, german], "fr") == ["en", "de"]
    assert languages_of([german, "Porto"], "en") == ["de", "de"]
    assert (languages_of(["4711"], "fr"), languages_of(["4711"], "zu")) == (["fr"], ["en"])


def test_a_word_that_was_broken_at_the_end_of_a_line_is_found():
    index = WordIndex([(1, "en", passage_terms("", "Ask for a reim-\nbursement of well-\nknown fees.", "en"))])
    assert index.ranked("reimbursement") == index.ranked("known") == [1]


@pytest.mark.one_mode
@settings(max_examples=settings().max_examples // 2)
@given(st.text(max_size=30), st.sampled_from(LANGUAGES))
def test_any_text_that_has_terms_finds_itself(text, language):
    terms = [term.text for term in analyse(text, language)]
    index = WordIndex([(1, language, passage_terms("", text, language))])
    assert index.ranked(text) == ([1] if terms else [])
