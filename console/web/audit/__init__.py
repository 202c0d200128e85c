"""The Audit pages."""

from django.urls import path

from console.web.audit import case_file, erasures, log, proof

urlpatterns = [
    path("audit/", log.log, name="audit-log"),
    path("audit/proof/", proof.proof, name="audit-proof"),
    path("audit/proof/log.jsonl", proof.export, name="audit-export"),
    path("audit/proof/log.csv", proof.export_csv, name="audit-export-csv"),
    path("audit/proof/checkpoint", proof.checkpoint, name="audit-checkpoint"),
    path("audit/erasures/", erasures.finished, name="audit-erasures"),
    path("audit/erasures/erasures.csv", erasures.finished_csv, name="audit-erasures-csv"),
    path("audit/history/", log.history, name="audit-history"),
    path("requests/<str:reference>/case-file/", case_file.download, name="request-case-file"),
]
