"""Two modes, one code path: embedded with no settings, production with DATABASE_URL and REDIS_URL."""

from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext

from config import environment

django_stubs_ext.monkeypatch()

# A wheel carries templates/ and static/ inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

REDIS_URL = environment.redis_url()
HANDRAIL_EMBEDDED = not REDIS_URL
HANDRAIL_URL = environment.public_url()
HANDRAIL_GUARD = "monitor.guard.for_worker"
HANDRAIL_BUSINESS_RULES = "monitor.guard.business_rules_of"
HANDRAIL_MAIL_SERVER = "handoffs.notices.sending.mail_server"
HANDRAIL_PRIVATE_TARGETS = environment.get_list("HANDRAIL_PRIVATE_TARGETS")
HANDRAIL_CA_FILE = environment.ca_file()
HANDRAIL_CONCURRENCY = environment.get_positive_int("HANDRAIL_CONCURRENCY", 50 if HANDRAIL_EMBEDDED else 200)
HANDRAIL_DATA = environment.data_path()
HANDRAIL_MODEL_FOLDER = HANDRAIL_DATA / "models"
HANDRAIL_METRICS_TOKEN = environment.metrics_token()
FORWARDED_ALLOW_IPS = environment.get_str("FORWARDED_ALLOW_IPS") or "127.0.0.1,::1"
OPENAI_BASE_URL = environment.get_str("OPENAI_BASE_URL")
OPENAI_API_KEY = environment.get_str("OPENAI_API_KEY")
OPENAI_MODEL = environment.get_str("OPENAI_MODEL")

SECRET_KEY = environment.secret_key()
SECRET_KEY_FALLBACKS = environment.old_secret_keys()
HANDRAIL_KEY_FILE = environment.key_file()
DATABASES = {"default": environment.database_settings()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CHANNEL_LAYERS = {
    # The in-memory layer's default capacity of 100 drops messages silently.
    "default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"capacity": 10_000}}
    if HANDRAIL_EMBEDDED
    else {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
}

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "lucide",
    "accounts",
    "workflows",
    "monitor",
    "handoffs",
    "config",  # only for its ready(), which wires the layers together
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "console.middleware.content_security_policy",
    "console.middleware.storable_text",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "accounts.rates.ThrottleStrangers",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "console.api.explain_wrong_method",
    "django_htmx.middleware.HtmxMiddleware",
    "accounts.access.DenyByDefault",
]
ROOT_URLCONF = "config.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "OPTIONS": {
            "builtins": ["django.templatetags.static", "accounts.templatetags.screens"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "home"
# Cookies are shared by every port of a host, so Django's default names would clash with other local apps.
SESSION_COOKIE_NAME = "handrail_session"
SESSION_ENGINE = "accounts.sessions"
CSRF_COOKIE_NAME = "handrail_csrf"

_ADDRESS = urlsplit(HANDRAIL_URL)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if HANDRAIL_URL:
    ALLOWED_HOSTS.append(_ADDRESS.hostname or "")
    CSRF_TRUSTED_ORIGINS = [HANDRAIL_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _ADDRESS.scheme == "https"
if SECURE_SSL_REDIRECT:
    SECURE_SSL_HOST = _ADDRESS.netloc
    # Probes and programs on the same machine skip the proxy, and a redirect would turn their POST into a GET.
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$", "^api/"]
    # Believed from anyone, or a proxy that is not in FORWARDED_ALLOW_IPS would redirect for ever.
    # No page can make a browser send it, so whoever forges it exposes only themselves.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
elif _ADDRESS.hostname in (None, "127.0.0.1", "localhost", "::1"):
    # These four ask for HTTPS, but Handrail now answers only to this computer's own names. Under any other
    # http: address they are real, and stand.
    SILENCED_SYSTEM_CHECKS = ["security.W004", "security.W008", "security.W012", "security.W016"]
DATA_UPLOAD_MAX_MEMORY_SIZE = 2_000_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000  # a case's form has a field for each value of an extracted list
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False

_LOG_FORMAT = environment.choice("HANDRAIL_LOG_FORMAT", ("json", "text"), "text" if HANDRAIL_EMBEDDED else "json")
_LOG_LEVEL = environment.choice("HANDRAIL_LOG_LEVEL", ("info", "warning"), "warning" if HANDRAIL_EMBEDDED else "info")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "console.operations.logs.JsonLines"}, "text": {"()": "console.operations.logs.Text"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": _LOG_FORMAT}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "handrail": {"level": _LOG_LEVEL.upper()},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        # These would log addresses and replies, which can hold a connection's secret.
        "httpx2": {"level": "WARNING"},
        "mcp": {"level": "CRITICAL"},
        "client": {"level": "CRITICAL"},  # the MCP SDK's session
    },
}
