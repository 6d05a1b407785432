"""Which of a run's models is the best, and whether it is delivered in place of the last."""

from dataclasses import dataclass

from ..recipe.recipe_file import DEFAULT_PRESET
from ..recipe.schema import Recipe

SOME_STRUCTURE, AMPLE_STRUCTURE, STRUCTURE_SLACK = 0.5, 0.75, 0.05


@dataclass(frozen=True)
class Result:
    """How the model of one step did on the validation images: a line of validation.jsonl."""

    step: int
    seconds: float
    metric: str
    value: float
    spread: float
    higher_is_better: bool
    structure: float
    faults: list[str]
    cost: float
    """The seconds that it took to find out."""

    @property
    def sound(self) -> bool:
        return not self.faults and self.structure >= SOME_STRUCTURE

    @property
    def merit(self) -> float:
        return self.value if self.higher_is_better else -self.value

    def beats(self, other: "Result") -> bool:
        return (self.sound, self.merit) > (other.sound, other.merit)


def verdict(recipe: Recipe, best: Result, last: Result) -> tuple[bool, str]:
    """Whether to deliver the best in place of the last, and the reason."""
    deliver = recipe.train.deliver
    if best.step >= last.step:
        return False, "no earlier one was better"
    if deliver == "last" or (deliver == "auto" and recipe.preset == DEFAULT_PRESET):
        return False, "this recipe always delivers the last"
    if not (best.spread or last.spread):
        return False, f"{best.metric} has no spread, by which to tell a better model from noise"
    if best.merit - best.spread <= last.merit + last.spread:
        return False, f"that of step {best.step:,} is not better beyond noise"
    if not best.sound or best.structure < min(AMPLE_STRUCTURE, last.structure - STRUCTURE_SLACK):
        lack = best.faults[0] if best.faults else "loses the structure of its input"
        return False, f"that of step {best.step:,} scores better but {lack}"
    return True, "it beats the last beyond noise, and keeps the structure of its input"
