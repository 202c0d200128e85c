"""Every stored field, by what it can hold about a member. A test fails for any that is missing here."""

from collections.abc import Iterator
from typing import NamedTuple

from django.apps import apps


class Fields(NamedTuple):
    """Field names, separated by spaces."""

    # A member's text or IDs, in the clear. Erasure deletes the row.
    personal: str = ""
    # The same, encrypted. Erasure, or the end of its re-checks or of the time for which the reply is kept,
    # clears the value or deletes the row.
    sealed: str = ""
    # Keyed hashes of IDs or items. They outlive an erasure.
    pseudonymous: str = ""
    # The operator's secrets and settings, encrypted.
    secret: str = ""
    # Keys, counts, codes, times, configuration and facts about staff.
    other: str = ""


INVENTORY = {
    "auth.Group": Fields(other="id name"),
    "auth.Group_permissions": Fields(other="id group permission"),
    "auth.Permission": Fields(other="id name content_type codename"),
    "contenttypes.ContentType": Fields(other="id app_label model"),
    "sessions.Session": Fields(other="session_key session_data expire_date"),
    "account.EmailAddress": Fields(other="id user email verified primary"),
    "account.EmailConfirmation": Fields(other="id email_address created sent key"),
    # `data` is plain JSON, in which accounts.mfa.Adapter encrypts each secret.
    "mfa.Authenticator": Fields(other="id data user type created_at last_used_at"),
    "socialaccount.SocialAccount": Fields(other="id user provider uid last_login date_joined extra_data"),
    # These two stay empty: the provider is set in the environment, and its tokens are not kept.
    "socialaccount.SocialApp": Fields(other="id provider provider_id name client_id secret key settings"),
    "socialaccount.SocialToken": Fields(other="id app account token token_secret expires_at"),
    "accounts.Staff": Fields(
        other="id password last_login is_superuser username first_name last_name email is_staff is_active "
        "date_joined session_epoch password_seen"
    ),
    "accounts.Staff_groups": Fields(other="id staff group"),
    "accounts.Staff_user_permissions": Fields(other="id staff permission"),
    "accounts.Membership": Fields(pseudonymous="own_ids", other="id staff workspace role active"),
    "accounts.ApiKey": Fields(other="id workspace name digest scopes revoked created_at"),
    "audit.Entry": Fields(
        pseudonymous="subjects additional_data leaf",
        other="id workspace index hashes event actor actor_name via reference timestamp action changes "
        "changes_text content_type object_pk object_id object_repr serialized_data cid remote_addr remote_port "
        "actor_email",
    ),
    "audit.Head": Fields(other="workspace size frontier generation restored_at"),
    "memory.Workspace": Fields(
        other="holiday_calendar organisation contact regime language letter_texts request_page "
        "id uuid name time_zone self_approval require_mfa key_fingerprint created_at deleted_at"
        " purposes recipients automated_decisions safeguards setup_hidden"
    ),
    "memory.Member": Fields(personal="uuid", other="id workspace created_at"),
    "memory.ExternalId": Fields(personal="value", other="id workspace member"),
    "memory.Owner": Fields(personal="key", other="id workspace member heir"),
    "memory.MemoryScope": Fields(personal="project environment agent", other="id owner created_at"),
    "memory.MemoryFile": Fields(
        personal="path content sha256", other="id scope size is_template created_at updated_at written_at"
    ),
    "memory.Conversation": Fields(
        personal="key owner_key messages extras project environment agent",
        other="id workspace owner restricted message_count size created_at updated_at written_at",
    ),
    "memory.SourceConfig": Fields(
        secret="values", other="id workspace name kind problem coverage checked_at"
    ),
    "memory.LinkConfig": Fields(
        secret="values", other="id workspace uuid name from_kind to_kind source problem checked_at"
    ),
    "memory.SharedData": Fields(
        secret="pattern reason", pseudonymous="items", other="id source declared_by declared_at"
    ),
    "memory.Agent": Fields(other="id workspace name template updated_at"),
    "memory.Fence": Fields(pseudonymous="pseudonym", other="id workspace reference lifted_at"),
    "people.Lookup": Fields(
        sealed="ids",
        pseudonymous="subjects",
        other="id token workspace actor_name purpose reference basis created_at",
    ),
    "erasure.Erasure": Fields(
        sealed="target plan",
        pseudonymous="subjects",
        other="id workspace reference origin state context asked_by asked_via authors approvals needs_approval "
        "stored_findings on_word replayed outcome scrub lease lease_until created_at finished_at recheck_at "
        "hold_released",
    ),
    "erasure.SourceResult": Fields(
        other="id erasure name label result planned counts kinds remaining stored_findings read_back_at "
        "look_again_at give_up_at passes"
    ),
    "erasure.Batch": Fields(
        sealed="pending", pseudonymous="refs subjects", other="id result kind done created_at"
    ),
    "erasure.Receipt": Fields(pseudonymous="statement", other="id erasure index"),
    "erasure.Hold": Fields(
        sealed="target reason",
        pseudonymous="subjects",
        other="id workspace reference source project environment ground owner review_on placed_by placed_at "
        "released_by released_at",
    ),
    "erasure.KeptVersion": Fields(sealed="copy", other="id hold replaced_at"),
    "erasure.LedgerRecord": Fields(sealed="unwritten", other="id workspace name"),
    "upkeep.RetentionRule": Fields(
        other="id workspace reference kind source project environment days enabled enabled_by enabled_via "
        "enabled_at last_run_at last_result last_erasure"
    ),
    "upkeep.CleanupBackup": Fields(sealed="copy", other="id workspace source stamp twins erased"),
    "desk.ErasureRequest": Fields(
        sealed="linked mentions known masks addresses",
        pseudonymous="left_out reviewed submitted_ids struck claimed",
        other="basis kind assignee language reply_owed mail_for forget_on sent_back_by sent_back_note "
        "calendar identified_on extension extension_told_on acknowledged_on answered_on exception "
        "id workspace reference once state cause follows ticket helpdesk regime received due opened_by opened_via "
        "authors verification verified_by verified_at erasure outcome refusal clear_on_close created_at closed_at",
    ),
    "desk.RequestId": Fields(sealed="value evidence", pseudonymous="pseudonym", other="id request confirmed"),
    "desk.Webhook": Fields(secret="url secret", other="id workspace lease lease_until"),
    "desk.Notice": Fields(
        other="id uuid request recipient topic task occasion state outcome status attempts next_at error "
        "created_at lease lease_until"
    ),
    "desk.Package": Fields(
        pseudonymous="digest subjects checksum listed",
        other="id request state folder file size sources left_out partial error lease lease_until created_at "
        "expires_at collected_at later approved_by not_set",
    ),
    "desk.SentLetter": Fields(sealed="parts", other="id request kind language by_mail sent_on"),
    "desk.Challenge": Fields(
        sealed="address details",
        pseudonymous="mailbox caller",
        other="id workspace purpose seed token_digest language request package kind regime code code_expires_at "
        "tries created_at expires_at passed_at",
    ),
    "desk.Mail": Fields(
        sealed="address parts",
        other="id uuid workspace request challenge kind language digest actor_name status attempts next_at error "
        "created_at sent_at lease lease_until",
    ),
    "desk.LinkedId": Fields(pseudonymous="pseudonym", other="id request"),
    "desk.ManualTask": Fields(
        sealed="description",
        other="id workspace request reference kind source automatic owner due vendor_reference opened_by "
        "created_at closed_by closed_at cancelled",
    ),
    "desk.Attachment": Fields(sealed="name content", other="id task size"),
    "desk.Planning": Fields(
        sealed="draft",
        pseudonymous="terms setup subjects",
        other="id request then actor_name actor_via searched lease lease_until ordered_at finished_at",
    ),
    "desk.Pulse": Fields(other="part at"),
    "desk.Note": Fields(sealed="text", other="id request author created_at"),
}


def personal_columns() -> Iterator[tuple[str, str]]:
    """The table and column of everything that can hold a member's data, encrypted or not."""
    for label, fields in INVENTORY.items():
        for name in f"{fields.personal} {fields.sealed}".split():
            options = apps.get_model(label)._meta
            yield options.db_table, options.get_field(name).column
