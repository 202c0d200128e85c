"""Invented chat messages in several scripts, and invented people to look for in them.

The text has what makes a real search slow: words that start like a name, escaped URLs, HTML's entities and numbers.
"""

import json
import random
from itertools import accumulate, product
from urllib.parse import quote

from memory.search.terms import Terms

# Each language's share of the messages, and its words, the commonest first.
LANGUAGES = [
    (
        50,
        """the to and a of you I is for it your that in we can on have this with be order will not my please are
        was if or at as would thanks account help from delivery an has refund email but by there should when been
        check number address any about payment our time sent need know more day week again card back new which
        received invoice still item support change after before details could update issue shipping price return
        team information customer available today subscription working just also within business confirm tracking
        sorry understand password request cancel policy month plan charge morning window bicycle manager market
        another answer already replacement warehouse discount settings message problem service minutes package
        possible booking receipt balance standard personal warranty transfer language delayed question example
        reference included national contact parcel station original estimate marked limited analysis climate""",
    ),
    (
        12,
        """и в не на я что вы с по заказ для это ваш мы как доставка пожалуйста спасибо можно если номер возврат
        оплата счёт адрес уже будет когда клиент письмо товар сегодня неделю вопрос помочь карта получить изменить
        отправлен магазин поддержка данные срок курьер стоимость подписка марта проблема пароль утром окно""",
    ),
    (
        10,
        """de la le et à vous je un pour votre est que commande en pas nous une livraison merci été avec sur dans
        remboursement déjà facture adresse numéro reçu être réglée délai colis après problème fenêtre côté""",
    ),
    (
        7,
        """في من على إلى أن هذا الطلب هل شكرا رقم التوصيل لم يمكن الفاتورة العميل البريد الدفع اليوم أريد تم
        إرسال العنوان استرداد المبلغ الحساب بعد قبل مساعدة""",
    ),
    (
        7,
        """の を は に が です ます 注文 お客様 配送 確認 ください ありがとう 請求書 返金 住所 番号 本日 変更 商品
        到着 予定 支払い 窓側 希望 郵送""",
    ),
    (
        7,
        "주문 배송 고객님 확인 감사합니다 환불 주소 번호 결제 오늘 요청 변경 상품 도착 예정 청구서 문의 좌석",
    ),
    (7, "của và là tôi bạn không đơn hàng được giao cho có đã cảm ơn hóa địa chỉ thanh toán hoàn tiền ngày"),
]
WITH_A_URL, WITH_AN_ENTITY, WITH_A_NUMBER, AS_JSON = 0.02, 0.01, 0.2, 0.03  # Shares of the messages.

NAME = "Ana Lima"  # Her name starts as “analysis” and “limited” do, and lies inside “climate”.
_GIVEN = ["Maria", "Daniel", "Priya", "Tomás", "Нина", "Chen", "Fatima", "Oliver", "Ingrid", "Kwame"]
_FAMILY = [
    "Exampleton",
    "Testerman",
    "Beispiel",
    "Пробникова",
    "Fictivo",
    "Mockridge",
    "Esempio",
    "Voorbeeld",
]
_FAMILY += ["Samplewood", "Inventado"]


def pool(count, size=400):
    """Messages of about `size` bytes."""
    chance = random.Random(1)
    shares, vocabularies = zip(*((share, words.split()) for share, words in LANGUAGES), strict=True)
    return [_message(chance, words, size) for words in chance.choices(vocabularies, shares, k=count)]


def people(count):
    """Each one's terms: a name, an address, a telephone number and an ID. No two share a word of their name."""
    endings = product(["", "a", "el", "in", "or", "us", "ik", "ette", "an", "ov"], range(10))
    names = [
        NAME,
        *(f"{_GIVEN[n]}{end} {_other(_FAMILY[(n + 3) % 10], at)}" for at, (end, n) in enumerate(endings)),
    ]
    return [
        Terms(
            (name, f"{name.split()[0]}.{n}@example.org", f"+44 7700 900{n:03}"),
            ids=(f"user:cust-{7000 + n}",),
        )
        for n, name in enumerate(names[:count])
    ]


def _other(surname, number):
    """A surname that starts unlike the others, so that their patterns have little in common."""
    return random.Random(number).choice("BDFGHKLMNPRSTVWZ") + "aeiou"[number % 5] + surname.lower()


def _message(chance, words, size):
    weights = list(accumulate(1 / rank for rank in range(2, len(words) + 2)))  # Zipf's law.
    text = ""
    while len(text.encode()) < size - 30:
        clause = " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(4, 12)))
        text += clause + chance.choice([", ", ". ", ". ", "? ", ".\n"])
    if chance.random() < WITH_A_NUMBER:
        text += f"#{chance.randrange(10**8)} "
    if chance.random() < WITH_A_URL:
        text += f"https://shop.example/search?q={quote(' '.join(chance.choices(words, k=3)))} "
    if chance.random() < WITH_AN_ENTITY:
        text += "Q&amp;A "
    return json.dumps({"result": text}) if chance.random() < AS_JSON else text
