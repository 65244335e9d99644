"""The standard library's `smtplib`, and so Django's mail."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from wrapt import wrap_function_wrapper

from turnout._intercept.interceptor import active_interceptor
from turnout._intercept.places import MAIL


def patch(module: ModuleType) -> None:
    wrap_function_wrapper(module, "SMTP.mail", _mail)  # every message starts with this command


def _mail(mail: Callable[..., Any], client: object, args: Any, kwargs: Any) -> Any:
    if (interceptor := active_interceptor()) and MAIL not in interceptor.settings.allow:
        interceptor.write_to(MAIL)
    return mail(*args, **kwargs)
