"""A run's figures in words, as the validate stage prints them and the report begins."""

from typing import Any

Summary = dict[str, dict[str, Any]]  # the content of metrics/scores.json


def headline(summary: Summary) -> str:
    test = summary["test"]
    sentences = [_about_accuracy(summary)]
    if "new_writers_of" in test:
        sentences.append(_about_writers(*test["new_writers_of"]))
    for split in "test", "validation":
        if "learnt_of" in summary[split]:
            sentences.append(_about_learnt_images(split, *summary[split]["learnt_of"]))
    if "uncorrected" in test:
        correct, count = test["uncorrected"]
        sentences.append(
            "On the test images and labels as they were before any correction, it reads "
            f"{correct / count:.2%} correctly."
        )
    if "balanced" in test:
        commonest, count = test["commonest_of"]
        sentences.append(
            "The classes are uneven. The balanced accuracy, which weighs them all alike, is "
            f"{test['balanced']:.2%}, and always answering the commonest class would "
            f"read {commonest / count:.2%} correctly."
        )
    return " ".join(sentences)


def _about_accuracy(summary: Summary) -> str:
    parts = []
    correct, count = summary["test"]["correct_of"]
    if count:
        low, high = summary["test"]["interval"]
        parts.append(
            f"{correct / count:.2%} of the test images correctly "
            f"({count - correct:,} wrong of {count:,}; 95% interval {low:.2%} to {high:.2%})"
        )
    if "accuracy" in summary["validation"]:
        parts.append(f"{summary['validation']['accuracy']:.2%} of the validation images")
    trained = f"{summary['train']['accuracy']:.2%} of the images that it was trained on"
    parts.append(f"and {trained}" if parts else trained)
    return f"The network reads {', '.join(parts)}."


def _about_learnt_images(split: str, learnt: int, total: int) -> str:
    if learnt == total:
        return (
            f"There is no {split} figure: the model in train.start_from has already learnt "
            f"all {total:,} {split} images."
        )
    return (
        f"The model in train.start_from has already learnt {learnt:,} of the {total:,} "
        f"{split} images, so those do not count."
    )


def _about_writers(new: int, tested: int) -> str:
    if new < tested:
        return (
            f"It was trained on images by {tested - new:,} of the {tested:,} test writers, so it "
            "may read a new hand less well."
        )
    writers = "one writer" if tested == 1 else f"{tested:,} writers"
    return f"Whole writers are held out: the test images are by {writers} that it has never seen."
