"""The window. Tk takes and shows text in any script, which OpenCV's own window cannot."""

import time
import tkinter as tk
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from tkinter import font

import cv2

from ..camera import Frame
from ..errors import EdgeFewshotError
from ..gallery.records import Candidate, ClassInfo
from ..images import Pixels, resized
from ..live.drawing import annotated, colour_of, strip
from ..live.keystrokes import Keystrokes
from ..live.loop import Live
from ..live.naming import Completions
from ..live.status import KEYS, MOST_NUMBERED, Prompt, Status

_BACK, _PANEL, _TEXT, _DIM, _ACCENT = "#14171c", "#222731", "#eef1f5", "#9aa4b2", "#3ccf88"
_THUMBNAIL = 48
_FRAME_MS = 33


def _photo(pixels: Pixels) -> tk.PhotoImage:
    return tk.PhotoImage(data=cv2.imencode(".ppm", pixels)[1].tobytes())


class Window:
    """Raises `tkinter.TclError` where there is no display."""

    def __init__(self, live: Live) -> None:
        self._live, self._keystrokes, self._names = live, Keystrokes(live), Completions()
        self._root = root = tk.Tk(className="edge-fewshot")
        root.title("edge-fewshot")
        root.configure(bg=_BACK, padx=14, pady=14)
        root.option_add("*background", _BACK)
        root.option_add("*foreground", _TEXT)
        family = font.nametofont("TkDefaultFont").actual("family")
        root.option_add("*font", (family, -15))
        root.columnconfigure(0, weight=1)
        root.rowconfigure(0, weight=1)

        height = min(480, root.winfo_screenheight() - 290)
        self._view = tk.Canvas(
            root, width=height * 4 // 3, height=height, bg="black", highlightthickness=0
        )
        self._view.grid(row=0, column=0, sticky="nsew")
        self._picture = self._view.create_image(0, 0)
        self._headline = tk.Label(root, font=(family, -26, "bold"), anchor="w", width=1)
        self._headline.grid(row=1, column=0, sticky="ew", pady=(8, 4))
        self._bar = tk.Canvas(root, height=10, width=1, bg=_PANEL, highlightthickness=0)
        self._bar.grid(row=2, column=0, sticky="ew")
        self._message = tk.Label(root, anchor="nw", justify="left", height=2, width=1, fg=_DIM)
        self._message.grid(row=3, column=0, columnspan=2, sticky="ew", pady=6)
        self._totals = tk.Label(root, anchor="w", width=1)
        self._totals.grid(row=4, column=0, columnspan=2, sticky="ew")
        self._next = tk.Label(root, anchor="w", width=1, fg=_ACCENT)
        self._next.grid(row=5, column=0, columnspan=2, sticky="ew")

        # Over the picture, so that nothing moves when it comes and goes.
        self._choices = tk.Frame(self._view, padx=6, pady=6)

        footer = tk.Frame(root, height=32)
        footer.grid(row=6, column=0, columnspan=2, sticky="ew")
        footer.pack_propagate(False)
        self._hint = tk.Label(footer)
        self._hint.pack(side="left", fill="y")
        self._entry = tk.Entry(footer, bg=_PANEL, insertbackground=_TEXT, relief="flat")
        self._classes = tk.Frame(root, width=220)
        self._classes.grid(row=0, column=1, rowspan=3, sticky="ns", padx=(14, 0))
        self._classes.pack_propagate(False)

        self._drawn: object = None
        self._asked: Prompt | None = None
        self._listed: Sequence[ClassInfo] | None = None
        self._offered: Sequence[tuple[str, Candidate]] = []
        self._images: dict[object, tk.PhotoImage] = {}  # Tk forgets what Python does not hold
        root.bind("<Key>", self._key)
        steps = {"<<NextWindow>>": 1, "<Down>": 1, "<<PrevWindow>>": -1, "<Up>": -1}
        for key, by in steps.items():
            self._entry.bind(key, partial(self._complete, by))
        root.protocol("WM_DELETE_WINDOW", live.stop)
        root.focus_force()

    def run(self) -> None:
        """Until the loop stops. Needs the main thread."""
        self._root.after_idle(self._update)
        self._root.mainloop()
        self._images.clear()
        self._root.destroy()

    def _key(self, event: "tk.Event[tk.Misc]") -> None:
        enter = event.keysym in ("Return", "KP_Enter", "Linefeed")
        if event.keysym == "Escape":
            self._live.answer(None)
        elif self._live.status.prompt:
            if enter:
                self._live.answer(self._entry.get())
        elif enter:
            self._keystrokes.enter()
        elif event.char:
            self._keystrokes.add(event.char, time.monotonic())
        # At once, so that the very next key is already text.
        self._show_prompt(self._live.status)

    def _complete(self, by: int, _: object) -> str:
        self._entry.delete(0, "end")
        self._entry.insert(0, self._names.step(by))
        return "break"  # or Tab would move the focus

    def _update(self) -> None:
        if self._live.stopped.is_set():
            self._root.quit()
            return
        self._root.after(_FRAME_MS, self._update)
        self._keystrokes.settle(time.monotonic())
        status, camera = self._live.status, self._live.camera
        # The camera's newest frame, not the loop's: a slow model delays only the names.
        if camera and camera.newest and camera.newest is not self._drawn:
            self._show_picture(camera.newest, status)
        self._show_answer(status)
        self._show_prompt(status)
        if status.choices != self._offered:
            self._show_choices(status.choices)
        if status.classes is not self._listed and not status.busy:
            self._show_classes(status.classes)

    def _show_picture(self, frame: Frame, status: Status) -> None:
        self._drawn = frame
        width, height = self._view.winfo_width(), self._view.winfo_height()
        tall, wide = frame.pixels.shape[:2]
        scale = min(width / wide, height / tall)
        fitted = resized(frame.pixels, max(1, round(wide * scale)), max(1, round(tall * scale)))
        canvas = annotated(fitted, status.subjects, scale)
        if side := status.snaps and min(
            min(canvas.shape[:2]) // 6, canvas.shape[1] // len(status.snaps)
        ):
            canvas[-side:, : side * len(status.snaps)] = strip(status.snaps, side)
        image = _photo(canvas)
        self._view.coords(self._picture, width / 2, height / 2)
        self._view.itemconfigure(self._picture, image=image)
        self._images["live"] = image

    def _show_answer(self, status: Status) -> None:
        main = next((subject for subject in status.subjects if subject.marked), None)
        colour = f"#{bytes(colour_of(main)[::-1]).hex()}" if main else _DIM
        self._headline.configure(text=status.headline, fg=colour)
        self._message.configure(text=status.message, wraplength=self._message.winfo_width())
        self._totals.configure(text=status.totals.text)
        width = self._bar.winfo_width()
        self._bar.delete("all")
        self._bar.create_rectangle(
            0, 0, width * main.similarity if main else 0, 10, fill=colour, width=0
        )
        self._bar.create_line(width / 2, 0, width / 2, 10, fill=_TEXT, width=2)  # the threshold

    def _show_prompt(self, status: Status) -> None:
        shown = bool(self._entry.winfo_manager())
        if prompt := status.prompt:
            self._hint.configure(
                text=f"{prompt.question} (Enter for '{prompt.default}', Esc cancels): "
            )
            if prompt is not self._asked:
                self._asked = prompt
                self._entry.delete(0, "end")
            self._names.follow(self._entry.get(), self._live.roster)
            self._next.configure(text=self._names.text)
            if not shown:
                self._entry.pack(side="left", fill="both", expand=True)
                self._root.update_idletasks()
                self._entry.focus_set()
            return
        self._next.configure(text=status.lineup)
        self._hint.configure(text="     ".join(f"[{key}] {action}" for key, action in KEYS.items()))
        if shown:
            self._entry.pack_forget()
            self._root.focus_set()

    def _show_choices(self, choices: Sequence[tuple[str, Candidate]]) -> None:
        self._offered = choices
        for old in self._choices.winfo_children():
            old.destroy()
        if not choices:
            self._choices.place_forget()
            return
        self._choices.place(relx=0, rely=1, relwidth=1, anchor="sw")
        tk.Label(self._choices, text="Is it one of these?", fg=_DIM).grid(columnspan=3, sticky="w")
        for column, (key, candidate) in enumerate(choices):
            choice = self._row(self._choices, f"[{key}]", candidate.label, candidate.class_id)
            room = self._view.winfo_width() // 3 - _THUMBNAIL - 30
            choice.configure(width=1, wraplength=room, justify="left")
            choice.grid(row=1, column=column, sticky="nsew", padx=2)
            choice.bind("<Button-1>", partial(self._pick, candidate))
        self._choices.columnconfigure((0, 1, 2), weight=1, uniform="choice")

    def _pick(self, candidate: Candidate, _: object) -> None:
        self._live.pick(candidate.class_id)

    def _show_classes(self, classes: Sequence[ClassInfo]) -> None:
        self._listed = classes
        for row in self._classes.winfo_children():
            row.destroy()
        count = f"{len(classes)} enrolled" if classes else "Nothing is enrolled yet"
        tk.Label(self._classes, text=count, fg=_DIM, anchor="w").pack(fill="x", pady=(0, 4))
        for number, known in enumerate(classes[:MOST_NUMBERED], 1):
            self._row(self._classes, str(number), known.label, known.id).pack(fill="x", pady=1)

    def _row(self, parent: tk.Frame, key: str, label: str, class_id: str) -> tk.Label:
        """A class's picture, its key and its name."""
        text, store = f"{key}  {label}", self._live.recognizer.store
        row = tk.Label(parent, text=text, compound="left", anchor="w", bg=_PANEL, padx=6)
        with suppress(EdgeFewshotError, IndexError):  # it has only words, or has just gone
            picture = store.picture(store.snap_ids(class_id)[0]).decode()
            self._images[key] = _photo(resized(picture.on(), _THUMBNAIL))
            row.configure(image=self._images[key])
        return row
