"""Invented exports, and the ways in which people save them."""

import csv
import io

import openpyxl

HEADER = "Ticket,External ID,Received\n"
ZENDESK = "Id,Requester id,Requester external id,Created at,Due date\n"


def rows(ran):
    return [[row[key] for key in ("ticket", "identifier", "received", "status")] for row in ran.json["rows"]]


def text(table, encoding="utf-8", before="", **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(table)
    return (before + out.getvalue()).encode(encoding)


def xlsx(table, formats=None, cover=False):
    book = openpyxl.Workbook()
    if cover:
        book.active.append(["Exported by", "Ines Invented"])
    sheet = book.create_sheet() if cover else book.active
    for row in table:
        sheet.append(row)
    for cell, shape in (formats or {}).items():
        sheet[cell].number_format = shape
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


RESAVED = {
    "semicolons in cp1252": lambda t: text(t, "cp1252", delimiter=";"),
    "tabs in UTF-16": lambda t: text(t, "utf-16", delimiter="\t"),
    "UTF-16 with no mark": lambda t: text(t, "utf-16-be"),
    "a sep line": lambda t: text(t, "utf-8-sig", before="sep=^\r\n", delimiter="^"),
    "old Mac lines": lambda t: text(t, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "titles": lambda t: text([["Tickets; all, by date"], ["Date", "2026-12-01"], [], *t]),
    "a repeated header": lambda t: text([*t[:2], [name.upper() for name in t[0]], *t[2:]]),
    "empty rows": lambda t: text([each for row in t for each in (row, [], [""] * len(row))]),
    "remarks": lambda t: text([[*row, "Seen"] for row in (*t, [""] * len(t[0]))]),
    "capitals": lambda t: text([[name.upper() for name in t[0]], *t[1:]]),
    "spaces": lambda t: text([[f" {cell}\xa0" for cell in row] for row in t]),
    "columns twice": lambda t: text([row * 2 for row in t]),
    "a workbook": lambda t: xlsx([["Tickets"], [], *t], cover=True),
}
