"""The games and their settings. All that is particular to a game is in this file."""

from typing import NamedTuple

from procmem.harness import textworld

SMALL = "numLocations=1,includeDoors=0,limitInventorySize=0"
FIRST_SEED = {"train": 0, "dev": 10_000, "test": 20_000}


class Game(NamedTuple):
    name: str
    parameters: str
    max_steps: int
    # A confident expert's wrong procedure: it never takes the step that the game turns on.
    misleading: tuple[str, ...]

    def play(self, fold, numbers):
        return textworld.games(self.name, self.parameters, fold, [FIRST_SEED[fold] + n for n in numbers])


GAMES = [
    Game("peckingorder", "", 12, ("look around", "take", "take")),
    Game("cookingworld", f"{SMALL},numIngredients=1,numDistractorItems=0", 12, ("examine", "take", "put", "examine")),
    Game("twc", f"{SMALL},numItemsToPutAway=1", 6, ("inventory", "look around", "inventory")),
]
