"""The learning curves as a picture."""

from pathlib import Path

from matplotlib.figure import Figure

from icarus_mj.storage import atomic

History = list[dict[str, float]]  # the logged figures of each update, with "steps"

PANELS = {
    "Success": ("episode/success", "validation/success"),
    "Collisions and time-outs": ("episode/collision", "validation/collision", "episode/timeout", "validation/timeout"),
    "Return of an episode": ("episode/return",),
    "Reward terms, a step": ("reward/",),
    "Shares of the reward": ("reward_share/",),
    "Imitation": ("imitation/regret", "imitation/values"),
    "Auxiliary losses": ("imitation/nearness", "ppo/nearness", "ppo/collision", "ppo/goal"),
    "PPO": ("ppo/kl", "ppo/clip_fraction", "critic/explained_variance"),
}


def draw_curves(history: History, imitation_steps: int, path: Path) -> None:
    names = list(dict.fromkeys(name for row in history for name in row))
    panels = {
        title: shown
        for title, tags in PANELS.items()
        if (shown := [name for name in names if name in tags or name.partition("/")[0] + "/" in tags])
    }
    columns = (len(panels) + 1) // 2
    figure = Figure(figsize=(max(4 * columns, 10), 7), layout="constrained")
    last = history[-1]["steps"]
    collapsed = [row["steps"] / 1e6 for row in history if row.get("collapse")]
    for number, (title, shown) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(2, columns, number, xlim=(0, 1.02 * last / 1e6))
        if imitation_steps:
            axes.axvspan(0, min(imitation_steps, last) / 1e6, color="0.92")
        axes.vlines(collapsed, 0, 0.03, color="red", transform=axes.get_xaxis_transform())
        for name in shown:
            steps, values = zip(*((row["steps"] / 1e6, row[name]) for row in history if name in row), strict=True)
            axes.plot(steps, values, "o-" if name.startswith("validation") else "-", label=name, markersize=4)
        axes.set_title(title)
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8)
    key = "grey: imitation, white: PPO, red ticks: collapse"
    figure.supxlabel(f"million steps ({key}). Training flights are noisier than validation.")
    with atomic(path) as draft:
        figure.savefig(draft, dpi=90)
