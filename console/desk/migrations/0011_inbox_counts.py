from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("desk", "0010_owed_copies_index"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(
                condition=models.Q(("sent_back_by", ""), _negated=True),
                fields=["workspace", "due", "id"],
                name="request_sent_back",
            ),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(
                condition=models.Q(("reply_owed", True)),
                fields=["workspace", "due", "id"],
                name="request_reply_owed",
            ),
        ),
    ]
