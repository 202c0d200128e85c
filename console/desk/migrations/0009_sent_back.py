import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("desk", "0008_notices_for_handovers"),
    ]

    operations = [
        migrations.AddField(
            model_name="erasurerequest",
            name="sent_back_by",
            field=models.CharField(blank=True, max_length=160),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="sent_back_note",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="desk.note",
            ),
        ),
    ]
