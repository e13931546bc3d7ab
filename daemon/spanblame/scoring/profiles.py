"""What a service's traffic has shown about each of its scores. Learning gives a snapshot, and reading takes one."""

from collections.abc import Mapping
from typing import NamedTuple

from spanblame.scoring.vocabulary import Direction, Scale


class Profile(NamedTuple):
    # Set once its values have left 0 to 1.
    scale: Scale | None = None
    # Set once its own flags and labels have shown which end is good.
    better: Direction | None = None
    # Its bare numbers fail nearly every run, and always have.
    suspect: bool = False


# By service and name. A snapshot is replaced, and never changed.
Profiles = Mapping[tuple[str, str], Profile]
UNSEEN = Profile()
