"""Tells someone. A thread of its own sends the messages, so a dead endpoint delays nothing."""

import math
import os
import re
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field

from topolabel.base import document
from topolabel.base.errors import InputError, TopolabelError
from topolabel.base.logs import log
from topolabel.base.settings import Settings
from topolabel.clients import http
from topolabel.model.notices import WEBHOOK_VARIABLE, Notice
from topolabel.store.database import Database
from topolabel.store.outbox import Outbox, Outgoing
from topolabel.views import notices as view

_WAIT_AT_EXIT = 2  # seconds
_LONGEST_SLEEP = 60  # another process may have left a message


class WebhookSettings(Settings):
    url: str | None = Field(default=None, repr=False)
    url_file: str | None = None
    format: Literal["auto", "json", "slack"] = "auto"

    def address(self) -> str | None:
        """Its path is a secret, so it is never quoted."""
        url = (
            document.load(self.url_file).text if self.url_file else self.url or os.environ.get(WEBHOOK_VARIABLE, "")
        ).strip()
        if url and not re.fullmatch(r"https?://[^\s/\[\]]+(/\S*)?|https?://\[[0-9a-fA-F:]+\]\S*", url):
            raise InputError("the webhook's address is not an http or https URL", self.url_file)
        return url or None


class Webhook:
    def __init__(self, url: str, form: str, database: Database | None) -> None:
        """Without a database, what was said is known only for as long as the process lives."""
        self._url = url
        self._is_slack = form == "slack" or (form == "auto" and urlsplit(url).hostname == "hooks.slack.com")
        self._outbox = Outbox(database or Database(":memory:"))
        self._pool = http.new_pool()
        self._has_work = threading.Event()
        self._is_closing = False
        self._sender = threading.Thread(target=self._keep_sending, daemon=True)
        self._sender.start()

    def tell(self, notices: Sequence[Notice]) -> None:
        now = time.time()
        bodies = [(notice.causes, view.as_json(notice, now)) for notice in notices]
        try:
            self._outbox.add(bodies, now)
        except TopolabelError as error:
            log.warning("the webhook's messages are kept in memory from now on: %s", error)
            self._outbox = Outbox(Database(":memory:"))
            self._outbox.add(bodies, now)
        self._has_work.set()

    def close(self) -> None:
        self._is_closing = True
        self._has_work.set()
        self._sender.join(_WAIT_AT_EXIT)
        if self._sender.is_alive():
            log.warning("the webhook at %s has not answered, and is not waited for", http.origin(self._url))

    def _keep_sending(self) -> None:
        while True:
            self._has_work.clear()
            is_the_last_round, outbox, due = self._is_closing, self._outbox, None
            with suppress(TopolabelError):  # `tell` reports a database that fails
                while (due := outbox.next_due()) and (message := outbox.claim(time.time())):
                    if self._send(message):
                        outbox.settle(message.cause)
            if is_the_last_round:
                return
            self._has_work.wait(min(max((due or math.inf) - time.time(), 1), _LONGEST_SLEEP))

    def _send(self, message: Outgoing) -> bool:
        """Whether there is no more to be done about it."""
        body = view.for_slack(message.body, message.is_a_retry) if self._is_slack else message.body
        try:
            status = http.request(self._pool, "POST", self._url, body=body, timeout=10, retries=2).status
        except http.HttpError:  # its text can hold the URL's path
            status = None
        if status and status < 300:
            return True
        is_hopeless = message.is_the_last_try or (status is not None and status < 500 and status not in (408, 429))
        outcome = "is dropped" if is_hopeless else "is kept for another try"
        said = f"answered {status}" if status else "did not answer"
        log.warning("the webhook at %s %s, so a message %s", http.origin(self._url), said, outcome)
        return is_hopeless
