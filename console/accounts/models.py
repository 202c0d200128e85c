"""The people who sign in, and their role in each workspace."""

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

from console.accounts.roles import Role
from memory.models import Workspace


class Staff(AbstractUser):
    """A sign-in. A superuser is also the operator, in every workspace where they hold a role."""

    session_epoch = models.PositiveIntegerField(default=0)
    password_seen = models.BooleanField(
        db_default=False, default=False
    )  # By someone else, so it must change.

    @property
    def actor_name(self) -> str:
        return f"staff:{self.username}"

    def get_session_auth_hash(self) -> str:
        """Django ends any session that began with another value."""
        return f"{super().get_session_auth_hash()}:{self.session_epoch}"

    def end_sessions(self) -> None:
        Staff.objects.filter(pk=self.pk).update(session_epoch=models.F("session_epoch") + 1)
        self.refresh_from_db(fields=["session_epoch"])


class Membership(models.Model):
    staff = models.ForeignKey(Staff, models.PROTECT, related_name="memberships")
    workspace = models.ForeignKey(Workspace, models.PROTECT)
    role = models.CharField(max_length=10, choices=Role)
    active = models.BooleanField(default=True)
    own_ids = models.JSONField(default=list)  # Pseudonyms of the IDs under which they use the agents.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["staff", "workspace"], name="one_role_per_workspace")]

    def get_additional_data(self) -> dict[str, str]:
        """django-auditlog adds this to the entry for each change."""
        return {"staff": self.staff.username}


class ApiKey(models.Model):
    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    name = models.CharField(max_length=50)
    digest = models.CharField(max_length=64, unique=True)
    scopes = models.CharField(max_length=100)  # Separated by spaces.
    revoked = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_key_per_name")]

    @property
    def actor_name(self) -> str:
        return f"key:{self.name}"

    def get_additional_data(self) -> dict[str, str]:
        return {"key": self.name}
