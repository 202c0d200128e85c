"""The Audit pages."""

from django.urls import path

from console.web.audit import case_file, erasures, history, holds, log, proof, receipt_check

urlpatterns = [
    path("audit/", log.log, name="audit-log"),
    path("audit/entries.csv", log.log_csv, name="audit-log-csv"),
    path("audit/check/", receipt_check.check, name="audit-check"),
    path("policies/holds/holds.csv", holds.listed_csv, name="holds-csv"),
    path("audit/proof/", proof.proof, name="audit-proof"),
    path("audit/proof/log.jsonl", proof.export, name="audit-export"),
    path("audit/proof/log.csv", proof.export_csv, name="audit-export-csv"),
    path("audit/proof/checkpoint", proof.checkpoint, name="audit-checkpoint"),
    path("audit/erasures/", erasures.finished, name="audit-erasures"),
    path("audit/erasures/erasures.csv", erasures.finished_csv, name="audit-erasures-csv"),
    path("audit/history/", history.history, name="audit-history"),
    path("requests/<str:reference>/case-file/", case_file.download, name="request-case-file"),
]
