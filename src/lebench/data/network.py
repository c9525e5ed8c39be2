"""Retries and error messages for downloads, from the Hugging Face hub or any other server."""

import http.client
import logging
import ssl
from collections.abc import Callable, Iterator
from http import HTTPStatus

import tenacity

from lebench.errors import summarize_error

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 8  # with the backoff below, about two minutes in all
_BACKOFF = tenacity.wait_exponential(max=60)
_MAX_RETRY_AFTER_SECONDS = 600
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_TRANSIENT_ERRORS = (ConnectionResetError, BrokenPipeError, TimeoutError, ssl.SSLEOFError, http.client.IncompleteRead)
# By name, because the hub's client raises those of httpx or of httpx2, depending on its release.
_TRANSIENT_HTTPX_ERRORS = ("ReadError", "ReadTimeout", "RemoteProtocolError")
_HUB_TRUNCATION_MESSAGE = "Consistency check failed"  # of a plain OSError, for a response that ended early

HUB_LOGIN_ADVICE = "log in with `hf auth login` or set HF_TOKEN"


def _iterate_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def get_http_status(error: BaseException) -> int | None:
    """Return the status of the HTTP response that caused `error`, in urllib or in the hub's client."""
    for cause in _iterate_causes(error):
        status = getattr(cause, "status", None) or getattr(getattr(cause, "response", None), "status_code", None)
        if status:
            return status
    return None


def is_access_denied(error: BaseException) -> bool:
    return get_http_status(error) in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


def is_transient(error: BaseException) -> bool:
    """Return whether a retry may succeed. An unreachable host is not retried: compute nodes often have no network."""
    if status := get_http_status(error):
        return status in _TRANSIENT_STATUSES
    return any(
        isinstance(cause, _TRANSIENT_ERRORS)
        or type(cause).__name__ in _TRANSIENT_HTTPX_ERRORS
        or str(cause).startswith(_HUB_TRUNCATION_MESSAGE)
        for cause in _iterate_causes(error)
    )


def _compute_delay(state: tenacity.RetryCallState) -> float:
    """Return the server's Retry-After in seconds, if it gave one, and an exponential backoff otherwise."""
    assert state.outcome
    for cause in _iterate_causes(state.outcome.exception()):
        headers = getattr(getattr(cause, "response", cause), "headers", None) or {}
        if (retry_after := headers.get("Retry-After", "")).isdecimal():
            return min(int(retry_after), _MAX_RETRY_AFTER_SECONDS)
    return _BACKOFF(state)


def _log_retry(state: tenacity.RetryCallState) -> None:
    error = state.outcome and state.outcome.exception()
    assert error
    log.info("Download failed (%s): retrying in %d s", summarize_error(error), state.upcoming_sleep)


def call_with_retries[T](request: Callable[[], T]) -> T:
    """Call `request` until it succeeds, fails with a permanent error, or has failed MAX_ATTEMPTS times."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_transient),
        stop=tenacity.stop_after_attempt(MAX_ATTEMPTS),
        wait=_compute_delay,
        before_sleep=_log_retry,
        reraise=True,
    )
    return retrying(request)
