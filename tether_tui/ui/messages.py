"""What any widget may ask of those above it."""

from dataclasses import dataclass

from textual.message import Message


@dataclass
class ActionRequested(Message):
    """Asks for a row of the table of actions to be run, as if its key had been pressed."""

    name: str
    argument: str = ""


@dataclass
class LinkClicked(Message):
    url: str


@dataclass
class CopyRequested(Message):
    text: str
