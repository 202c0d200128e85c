from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0002_links_and_coverage"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="extras",
            field=models.TextField(blank=True, default=""),
        ),
    ]
