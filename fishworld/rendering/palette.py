"""Okabe and Ito's colours, which colour-blind readers can tell apart."""

BLUE = "#0072B2"
SKY = "#56B4E9"
GREEN = "#009E73"
YELLOW = "#F0E442"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
HUES = (BLUE, SKY, GREEN, YELLOW, ORANGE, VERMILION, PURPLE)

GREY = "#777777"
INK = "#22262B"
PAPER = "#F0F0F0"
WHITE = "#FFFFFF"


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour.removeprefix("#")))
