from django.db import migrations, models

import memory.vault


class Migration(migrations.Migration):
    dependencies = [
        ("desk", "0004_packages_before_approval"),
    ]

    operations = [
        migrations.AddField(
            model_name="erasurerequest",
            name="masks",
            field=memory.vault.SealedField(null=True),
        ),
        migrations.AddField(
            model_name="package",
            name="not_set",
            field=models.JSONField(default=list),
        ),
    ]
