"""Where finished videos wait until the wandb logger takes them."""

from pathlib import Path


class VideoOutbox:
    def __init__(self, run_dir: Path) -> None:
        self._folder = run_dir / "wandb" / "outbox"

    def place_for(self, name: str, steps: int) -> Path:
        return self._folder / f"{name}-{steps}.mp4"

    def waiting(self) -> list[tuple[int, str, Path]]:
        """The steps, name and file of each, oldest first."""
        found = [(path.stem.partition("-"), path) for path in self._folder.glob("*.mp4")]
        return sorted((int(steps), name, path) for (name, _, steps), path in found)
