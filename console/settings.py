"""Settings, from the environment. Reading them creates nothing on disk."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from celery.schedules import crontab
from django.http.request import split_domain_port
from django.utils.functional import lazy

from console.config import environment
from console.config.data_folder import DATABASE_FILE, data_dir

env = environ.Env()
PACKAGE = Path(__file__).resolve().parent


def _shipped(folder: str) -> Path:
    """A wheel carries templates and static files inside the package; a checkout has them beside it."""
    return PACKAGE / folder if (PACKAGE / folder).is_dir() else PACKAGE.parent / folder


def _secret_key() -> str:
    from memory.vault import secret

    return secret("session").hex()


DATA_DIR = data_dir()
KEYS_DIR = Path(env.str("EXPUNGE_KEYS_DIR", "") or DATA_DIR / "keys")
SECRET_KEY = lazy(_secret_key, str)()
DEBUG = False

# Hosts and HTTPS. The scheme is the WSGI server's word, so SECURE_PROXY_SSL_HEADER stays unset.

_site = environment.site()
SITE_URL = _site.geturl().rstrip("/")
LOOPBACK_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
_hosts = env.str("EXPUNGE_ALLOWED_HOSTS", "").replace(",", " ").split() or LOOPBACK_HOSTS
ALLOWED_HOSTS = list(dict.fromkeys([*_hosts, split_domain_port(_site.netloc)[0]]))
PUBLIC_URL = PUBLIC_HOST = ""  # Where the person's pages are, and that host if it must not serve the console.
if env.str("EXPUNGE_PUBLIC_URL", ""):
    _public = environment.url("EXPUNGE_PUBLIC_URL", ("http", "https"), "https://privacy.example.com")
    PUBLIC_URL = _public.geturl().rstrip("/")
    if (_host := split_domain_port(_public.netloc)[0]) not in (
        split_domain_port(_site.netloc)[0],
        *LOOPBACK_HOSTS,
    ):
        PUBLIC_HOST = _host
        ALLOWED_HOSTS.append(_host)
CSRF_TRUSTED_ORIGINS = [f"{_site.scheme}://{_site.netloc.lower()}"] if env.str("EXPUNGE_URL", "") else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
SECURE_REDIRECT_EXEMPT = [r"^(healthz|metrics)$"]
SECURE_HSTS_SECONDS = 365 * 86400
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
if env.str("EXPUNGE_PROXIES", "") not in ("", "0"):
    ALLAUTH_TRUSTED_PROXY_COUNT = environment.number("EXPUNGE_PROXIES", 1)
SILENCED_SYSTEM_CHECKS = ["security.W001"]  # It looks for SecurityMiddleware by name, and misses a subclass.

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "auditlog",
    "django_filters",
    "django_htmx",
    "ninja",  # Unless it is listed, its reference page loads its script from another host.
    "memory",
    "console",
    "console.audit",
    "console.accounts",
    "console.people",
    "console.erasure",
    "console.upkeep",
    "console.desk",
    "console.web",
]

MIDDLEWARE = [
    "console.config.production.HttpsMiddleware",
    "console.config.logs.middleware",
    "console.web.public.hosts.middleware",
    "console.api.gate.middleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "console.accounts.sessions.middleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "console.urls"
WSGI_APPLICATION = "console.wsgi.application"
TEMPLATES: list[dict[str, Any]] = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_shipped("templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "console.web.templatetags.layout",
                "console.web.templatetags.ui",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "console.web.navigation.context",
            ],
        },
    }
]
FORM_RENDERER = "console.web.forms.Renderer"
CSRF_FAILURE_VIEW = "console.web.errors.csrf_failure"
STATIC_URL = "/static/"
STATICFILES_DIRS = [_shipped("static")]
WHITENOISE_USE_FINDERS = True

# Database

EMBEDDED_DATABASE = not env.str("DATABASE_URL", "")
DATABASES: dict[str, dict[str, Any]] = {
    "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / DATABASE_FILE}
    if EMBEDDED_DATABASE
    else environment.database()
}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["OPTIONS"] = {
        # Taking the write lock at BEGIN makes every transaction serial, so row locks are not needed.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        # recursive_triggers: without it, INSERT OR REPLACE gets past a trigger on DELETE.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON; PRAGMA recursive_triggers=ON",
    }
else:
    DATABASES["default"] |= {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}
REWRITE_SHARE = 0.1  # Of the time, at most, for rewriting a SQLite database after erasures.
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Checkpoints and the ledger. They must survive a restore of the database.

RECORDS_DIR = Path(env.str("EXPUNGE_RECORDS_DIR", "") or DATA_DIR)
STORAGE_URL = env.str("EXPUNGE_STORAGE_URL", "")
STORAGES = {
    "records": {"BACKEND": "console.storage.LocalStorage", "OPTIONS": {"location": RECORDS_DIR}},
    "packages": {"BACKEND": "console.storage.LocalStorage", "OPTIONS": {"location": DATA_DIR / "packages"}},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if STORAGE_URL:
    STORAGES |= {"records": environment.bucket(), "packages": environment.bucket("packages")}
PACKAGE_DAYS = environment.number("EXPUNGE_PACKAGE_DAYS", 7)
REPLY_DAYS = environment.number(
    "EXPUNGE_REPLY_DAYS", 30
)  # For which an address and letters outlast the reply.
BACKUP_DAYS = environment.number("EXPUNGE_BACKUP_DAYS", 90)
BACKUP_DAYS_SET = "EXPUNGE_BACKUP_DAYS" in env

# Staff

AUTH_USER_MODEL = "accounts.Staff"
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "account_login"
# Cookies ignore ports, so Django's stock names would clash with any other project on loopback.
SESSION_COOKIE_NAME = "expunge_session"
CSRF_COOKIE_NAME = "expunge_csrf"
SESSION_COOKIE_AGE = environment.number("EXPUNGE_SESSION_HOURS", 12) * 3600
IDLE_MINUTES = environment.number("EXPUNGE_IDLE_MINUTES", 30)

ACCOUNT_ADAPTER = "console.accounts.sign_ins.Adapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_REAUTHENTICATION_METHODS = ["password"]
ACCOUNT_REAUTHENTICATION_TIMEOUT = 15 * 60
# Only failures count, since a whole office may share one address.
ACCOUNT_RATE_LIMITS = {"login_failed": "30/m/ip,5/5m/key", "login": None, "reauthenticate": None}
MFA_ADAPTER = "console.accounts.mfa.Adapter"
MFA_TOTP_ISSUER = "Expunge"
MFA_TOTP_TOLERANCE = 1

OIDC_URL = env.str("EXPUNGE_OIDC_URL", "").rstrip("/")
SOCIALACCOUNT_ADAPTER = "console.accounts.openid.Adapter"
_provider_origins = env.list("EXPUNGE_OIDC_ORIGINS", default=[])
if OIDC_URL:
    _provider_origins.append("{0.scheme}://{0.netloc}".format(urlsplit(OIDC_URL)))
    _provider = {
        "provider_id": "sso",
        "name": env.str("EXPUNGE_OIDC_NAME", "") or "single sign-on",
        "client_id": environment.required("EXPUNGE_OIDC_CLIENT_ID", "EXPUNGE_OIDC_URL"),
        "secret": environment.required("EXPUNGE_OIDC_CLIENT_SECRET", "EXPUNGE_OIDC_URL"),
        # max_age: a sign-in lets someone approve, so the provider must not wave an old session through.
        "settings": {"server_url": OIDC_URL, "oauth_pkce_enabled": True, "auth_params": {"max_age": "60"}},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider]}}

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "connect-src": ["'self'"],
        "img-src": ["'self'", "data:"],  # The QR code for an authenticator app.
        "form-action": ["'self'", *_provider_origins],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

# A download may name any number of conversations, one field each. The body's size is still limited.
DATA_UPLOAD_MAX_NUMBER_FIELDS = None
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20
# An upload holds personal data, so one that is too large for memory is dropped, never written to disk.
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.MemoryFileUploadHandler"]
FILE_UPLOAD_MAX_MEMORY_SIZE = 33 * 2**20

API_RATE = environment.number("EXPUNGE_API_RATE", 60_000)  # Calls a minute for each key.

SOURCE_TIMEOUT = environment.number("EXPUNGE_SOURCE_TIMEOUT", 45.0)  # Seconds of silence from a source.

DT_RICH_TRACEBACK_CONFIG = False  # django-typer's tracebacks can show the values of variables.

METRICS_TOKEN = env.str("EXPUNGE_METRICS_TOKEN", "")

AUDITLOG_LOGENTRY_MODEL = "audit.Entry"
AUDITLOG_STORE_JSON_CHANGES = True

LANGUAGE_CODE = "en-gb"
TIME_ZONE = "UTC"
USE_I18N = True  # For what the person reads. The console itself is in English.
LOCALE_PATHS = [PACKAGE / "locale"]

# E-mail. It is off until both EMAIL_URL and a sender are set.

DEFAULT_FROM_EMAIL = env.str("EXPUNGE_EMAIL_FROM", "")
EMAIL_TIMEOUT = 20
DEMO_MAILBOX = False  # Only demo_settings.py turns it on.
EMAIL_URL_SET = bool(env.str("EMAIL_URL", ""))
if EMAIL_URL_SET:
    vars().update(environment.email())

# Background work. Job state is in the database; a message only wakes a worker.

_broker = environment.broker()
EMBEDDED_WORKER = not _broker
CELERY_BROKER_URL = _broker or "memory://localhost/"
CELERY_BROKER_USE_SSL = environment.broker_tls(_broker)
if CELERY_BROKER_URL.startswith(("redis://", "rediss://")):
    CACHES = {"default": environment.redis_cache(CELERY_BROKER_URL)}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None  # A worker outlasts an outage of any length.
# An approval sends a message, so a broker that is down or silent must not hold it up.
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, float] = {
    "socket_connect_timeout": 2,
    "socket_timeout": 3,
    "max_retries": 0,
}
CELERY_WORKER_PREFETCH_MULTIPLIER = 1  # What a worker has fetched waits behind its job, and dies with it.
LEASE_SECONDS = max(1, environment.number("EXPUNGE_LEASE_SECONDS", 30))
CELERY_IMPORTS = ["console.desk.tasks"]
CELERY_BEAT_SCHEDULE = {
    "requests": {"task": "console.desk.tasks.sweep", "schedule": 3},
    "erasures": {"task": "console.erasure.tasks.sweep", "schedule": 5},
    "sources": {"task": "console.upkeep.tasks.check_sources", "schedule": 900},
    "heartbeat": {"task": "console.desk.heartbeat.heartbeat", "schedule": 15},
    "checkpoints": {"task": "console.audit.tasks.sign_checkpoints", "schedule": 60},
    "ledger": {"task": "console.erasure.tasks.tend_ledger", "schedule": 60},
    "re-checks": {"task": "console.desk.tasks.recheck", "schedule": 300},
    "webhooks": {"task": "console.desk.tasks.sweep_events", "schedule": 10},
    "e-mail": {"task": "console.desk.tasks.send_email", "schedule": 60},
    "reminders": {"task": "console.desk.tasks.remind", "schedule": 300},
    "packages": {"task": "console.desk.tasks.tidy_packages", "schedule": 60},
    "look-ups": {"task": "console.people.tasks.expire_lookups", "schedule": 600},
    # By the clock, since an interval would start again at each restart.
    "backups": {"task": "console.upkeep.tasks.expire_backups", "schedule": crontab(minute=30)},
    "retention": {"task": "console.upkeep.tasks.apply_retention", "schedule": crontab(minute=0)},
}
if EMBEDDED_WORKER:
    # With the default poll of 1 s a task waits about 840 ms to start; with these, about 26 ms.
    CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.05}
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
    CELERY_WORKER_ENABLE_REMOTE_CONTROL = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"private": {"()": "console.config.logs.PrivateFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "private"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        # Its own handler would print the address of a streamed response that fails, and the fault's message.
        "gunicorn.error": {"handlers": ["stderr"], "propagate": False},
        "waitress.queue": {"level": "ERROR"},
        "console": {"level": "INFO"},
        "console.requests": {"level": "INFO" if env.bool("EXPUNGE_ACCESS_LOG", False) else "WARNING"},
    },
}
