"""The keys in a terminal, as over SSH, with a status line that stays at the bottom."""

import asyncio
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from prompt_toolkit import Application
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import ConditionalContainer, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.output import create_output
from prompt_toolkit.widgets import TextArea

from ..live.keystrokes import GAP_S, Keystrokes
from ..live.loop import Live
from ..live.naming import Completions
from ..live.status import KEYS, Prompt


class Terminal:
    def __init__(self, live: Live) -> None:
        self._live, self._keystrokes, self._names = live, Keystrokes(live), Completions()
        asking = Condition(lambda: live.status.prompt is not None)
        self._entry = TextArea(multiline=False, prompt=self._question)
        summary = Window(
            FormattedTextControl(self._summary), wrap_lines=True, dont_extend_height=True
        )
        rows = HSplit([summary, ConditionalContainer(self._entry, asking)])
        output = create_output(sys.stderr)
        # Asking where the cursor is needs an answer that serial consoles never give.
        output.enable_cpr = False  # type: ignore[attr-defined]
        self._app: Application[None] = Application(
            Layout(rows, self._entry),
            key_bindings=self._keys(asking),
            output=output,
            refresh_interval=0.2,
            erase_when_done=True,
            before_render=self._exit_if_stopped,
        )
        self._asked: Prompt | None = None
        self._app.before_render += self._follow_prompt
        self._app.key_processor.before_key_press += self._follow_prompt

    def run(self) -> None:
        """Until the loop stops. Needs the main thread."""
        with suppress(EOFError):  # the connection has dropped
            self._app.run(handle_sigint=False)

    def above(self, write: Callable[[], None]) -> None:
        """Let any thread print above the status line."""
        loop = self._app.loop
        if loop and self._app.is_running and not self._live.stopped.is_set():
            loop.call_soon_threadsafe(partial(run_in_terminal, write), context=self._app.context)
        else:
            write()

    def _exit_if_stopped(self, app: Application[None]) -> None:
        if self._live.stopped.is_set() and app.future and not app.future.done():
            app.exit()

    def _follow_prompt(self, _: object) -> None:
        """What was typed for one question never answers another, however that one ended."""
        if (prompt := self._live.status.prompt) is not self._asked:
            self._asked, self._entry.text = prompt, ""
        self._names.follow(self._entry.text, self._live.roster)

    def _complete(self, by: int, _: KeyPressEvent) -> None:
        self._entry.text = self._names.step(by)
        self._entry.buffer.cursor_position = len(self._entry.text)

    def _keys(self, asking: Condition) -> KeyBindings:
        keys, live = KeyBindings(), self._live

        @keys.add("<any>", filter=~asking, eager=True)
        def press(event: KeyPressEvent) -> None:
            self._keystrokes.add(event.data, time.monotonic())
            asyncio.get_running_loop().call_later(
                1.1 * GAP_S, lambda: self._keystrokes.settle(time.monotonic())
            )

        for enter in ("enter", "c-j"):
            keys.add(enter, filter=asking)(lambda _: live.answer(self._entry.text))
            keys.add(enter, filter=~asking, eager=True)(lambda _: self._keystrokes.enter())
        for key, by in {"tab": 1, "down": 1, "s-tab": -1, "up": -1}.items():
            keys.add(key, filter=asking)(partial(self._complete, by))
        keys.add("escape", eager=True)(lambda _: live.answer(None))
        keys.add("c-c")(lambda _: live.stop())
        return keys

    def _question(self) -> str:
        prompt = self._live.status.prompt
        return f"{prompt.question} [{prompt.default}]: " if prompt else ""

    def _summary(self) -> StyleAndTextTuples:
        status = self._live.status
        classes = "  ".join(f"{n} {known.label}" for n, known in enumerate(status.numbered, 1))
        keys = (
            "Enter accept · Esc cancel"
            if status.prompt
            else " · ".join(map(" ".join, KEYS.items()))
        )
        choices = "  ".join(f"[{key}] {candidate.label}" for key, candidate in status.choices)
        hint, totals = self._names.text if status.prompt else status.lineup, status.totals.text
        return [
            ("bold", f"▸ {status.headline}"),
            ("", f"  {status.message}\n" if status.busy or status.prompt else "\n"),
            ("ansiyellow", f"Is it one of these?  {choices}\n" if choices else ""),
            ("ansicyan", f"{classes}\n" if classes else ""),
            ("", f"{totals}\n" if totals else ""),
            ("ansigreen", f"{hint}\n" if hint else ""),
            ("ansibrightblack", keys),
        ]
