"""Settings. Everything that an installation may change comes from the environment."""

import os
from importlib.metadata import version
from pathlib import Path

from linkweb.home import secret_key
from linkweb.settings.services import *  # noqa: F403
from linkweb.settings.services import HOME

PACKAGE = Path(__file__).parent.parent
# A wheel carries the templates and static files inside the package, a checkout beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DEBUG = False
SECRET_KEY = os.environ.get("LINKCLERK_SECRET_KEY") or secret_key(HOME)
HOSTS = os.environ.get("LINKCLERK_HOSTS", "").replace(",", " ").split()
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *HOSTS]

BEHIND_HTTPS = os.environ.get("LINKCLERK_HTTPS") == "1"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = BEHIND_HTTPS
SECURE_HSTS_SECONDS = 365 * 86_400 if BEHIND_HTTPS else 0
CSRF_TRUSTED_ORIGINS = [f"https://{host}" for host in HOSTS]
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "linkclerk_session", "linkclerk_csrf"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "linkweb.accounts",
    "linkweb.jobs",
    "linkweb.datasets",
    "linkweb.projects",
    "linkweb.audit",
    "linkweb.verdicts",
    "linkweb.runs",
    "linkweb.review",
    "linkweb.quality",
    "linkweb.dashboards",
    "linkweb.exports",
    "linkweb.workflow",
    "linkweb.batches",
    "linkweb.experiments",
    "linkweb.analyses",
    "linkweb.archives",
    "linkweb.monitoring",
]
MIDDLEWARE = [
    "linkweb.monitoring.middleware.observe",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "linkweb.middleware.never_stored",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "linkweb.middleware.LanguageMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "linkweb.audit.middleware.record",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "linkweb.middleware.no_nul_in_path",
]
ROOT_URLCONF = "linkweb.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.template.context_processors.i18n",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}
# Messages may quote a file, so they stay on the server and out of cookies.
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("it", "Italiano"), ("zh-hans", "简体中文")]
LANGUAGE_COOKIE_NAME, LANGUAGE_COOKIE_AGE = "linkclerk_language", 365 * 86_400
LOCALE_PATHS = [PACKAGE / "locale"]
# The addresses, by name, that every language covers. The others stay wholly in English.
TRANSLATED_VIEWS = {
    *("login", "home", "account", "invitation", "desk", "script-messages"),
    *("next", "task", "verdict", "revision", "reveal", "search"),
}
TIME_ZONE = os.environ.get("LINKCLERK_TIME_ZONE", "UTC")

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "linkweb.accounts.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": [
        "linkweb.parsers.JsonParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "linkweb.rest.handle_exception",
    "PAGE_SIZE": 100,
}
SPECTACULAR_SETTINGS = {
    "OAS_VERSION": "3.1.0",
    "TITLE": "linkclerk",
    "DESCRIPTION": "Record linkage with clerical review.",
    "VERSION": version("linkclerk"),
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "ENUM_NAME_OVERRIDES": {
        "VerdictEnum": "linkweb.verdicts.models.Verdict.Answer",
        "KnownAnswerEnum": "linkweb.review.forms.KNOWN_ANSWERS",
    },
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}
