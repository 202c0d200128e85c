import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("desk", "0007_mail_to_the_person")]

    operations = [
        migrations.RemoveConstraint(model_name="notice", name="one_reminder_each"),
        # A reminder's date becomes its occasion, as text, so none that has gone goes again.
        migrations.RenameField(model_name="notice", old_name="day", new_name="occasion"),
        migrations.AddField(
            model_name="notice",
            name="task",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="desk.manualtask",
            ),
        ),
        migrations.AlterField(
            model_name="notice",
            name="occasion",
            field=models.CharField(blank=True, max_length=40, null=True),
        ),
        migrations.AlterField(
            model_name="notice",
            name="topic",
            field=models.CharField(
                choices=[
                    ("moved", "Changed state"),
                    ("failure", "Needs attention"),
                    ("returned", "Data came back"),
                    ("overdue", "Overdue"),
                    ("day", "Due within a day"),
                    ("week", "Due within 7 days"),
                    ("approval", "Waiting for your approval"),
                    ("stuck", "Nobody can approve it"),
                    ("no_package", "Package must be built again"),
                    ("assigned", "Assigned to you"),
                    ("sent_back", "Sent back for changes"),
                    ("task_given", "A task was given to you"),
                    ("task_due", "A task is due"),
                    ("task_late", "A task is overdue"),
                    ("no_ack", "Acknowledgement overdue"),
                    ("package", "Package ready to go to the person"),
                    ("reply", "Reply to send"),
                    ("no_mail", "E-mail to the person did not go"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddConstraint(
            model_name="notice",
            constraint=models.UniqueConstraint(
                fields=("request", "recipient", "topic", "occasion"), name="one_reminder_each"
            ),
        ),
    ]
