"""Times the matcher in several scripts against ASCII: python -m tests.benchmarks.scripts"""

import json
import random
import time

from memory.search.terms import Terms

SIZE, FILES, RUNS = 4096, 1000, 7
CONTACTS = ("someone.else@example.org", "+44 7700 900456")
ENGLISH = "the customer asked for a window seat and would like the invoice sent by post before Friday 12 May."
RUSSIAN = "Клиент попросил место у окна и хотел бы получить счёт по почте до пятницы 12 мая."
SCRIPTS = {
    "ASCII": ("Odile Varnhagen", ENGLISH),
    "ASCII with one é": ("Odile Varnhagen", ENGLISH),
    "French": (
        "Maëlle Quistrebœuf",
        "La cliente a demandé un siège côté fenêtre et la facture déjà réglée le 12.",
    ),
    "Vietnamese": ("Đặng Khuyên", "Khách hàng yêu cầu chỗ ngồi cạnh cửa sổ và muốn nhận hóa đơn ngày 12."),
    "Russian": ("Нина Пробникова", RUSSIAN),
    "Russian in JSON's escapes": ("Нина Пробникова", json.dumps(RUSSIAN)[1:-1]),
    "Arabic": ("ليلى النموذجي", "طلب العميل مقعدا بجانب النافذة ويريد إرسال الفاتورة بالبريد قبل 12 مايو"),
    "Japanese": (
        "見本田 花",
        "お客様は 窓側の 席を 希望し、 請求書を 12日 までに 郵送して ほしい そうです。",
    ),
    "Korean": ("김견본", "고객이 창가 좌석을 요청했고 12일 전에 청구서를 우편으로 받고 싶어 합니다."),
}


def generate(words, opening=""):
    chance = random.Random(1)
    texts = (opening + " ".join(chance.choices(words, k=SIZE // 3)) for _ in range(FILES))
    return [text.encode()[:SIZE].rpartition(b" ")[0] for text in texts]


def search(matcher, file):
    """As a source is searched: every file is screened, and one that passes is matched."""
    return matcher.may_find(file) and matcher.spans(file.decode())


def nanoseconds_a_byte(matcher, files):
    start = time.process_time()
    for file in files:
        search(matcher, file)
    return (time.process_time() - start) * 1e9 / sum(map(len, files))


def prepare(script):
    name, sentence = SCRIPTS[script]
    matcher, files = (
        Terms((name, *CONTACTS)).hints,
        generate(sentence.split(), "café " * script.endswith("é")),
    )
    named = [file + f" ({name})".encode() for file in files[:50]]
    assert not any(search(matcher, file) for file in files)
    assert all(search(matcher, file) for file in named)
    return (matcher, files), (matcher, named)


if __name__ == "__main__":
    work = {script: prepare(script) for script in SCRIPTS}
    # The scripts take turns, so that a busy moment does not fall on one of them alone.
    runs = [
        {script: [nanoseconds_a_byte(*each) for each in work[script]] for script in work} for _ in range(RUNS)
    ]
    best = {script: [min(run[script][at] for run in runs) for at in (0, 1)] for script in work}
    print("| Text | Without the name | Ratio | With the name | Ratio |")
    for script, times in best.items():
        cells = (
            f"{each:.1f} ns | {each / base:.1f}" for each, base in zip(times, best["ASCII"], strict=True)
        )
        print(f"| {script} | {' | '.join(cells)} |")
