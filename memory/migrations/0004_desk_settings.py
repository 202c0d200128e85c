from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0003_conversation_extras"),
    ]

    operations = [
        migrations.AddField(
            model_name="workspace",
            name="language",
            field=models.CharField(default="en", max_length=5),
        ),
        migrations.AddField(
            model_name="workspace",
            name="letter_texts",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="workspace",
            name="regime",
            field=models.CharField(default="gdpr", max_length=10),
        ),
        migrations.AddField(
            model_name="workspace",
            name="request_page",
            field=models.BooleanField(default=False),
        ),
    ]
