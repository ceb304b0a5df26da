"""The colours of the plots."""

BLUE, ORANGE, GREY, INK, WHITE = "#3b6fc4", "#e58a1f", "#aab1bd", "#1f2430", "#ffffff"
PALETTE = (
    *(BLUE, ORANGE, "#2a9d7c", "#cc5a71", "#8763b8"),
    *("#56b4e9", "#9c6b45", "#e39ac7", "#a3a82e", "#27506b"),
)
