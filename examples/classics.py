"""The classic comparisons of reinforcement learning, one figure each.

python examples/classics.py passive | sweeping | rates | exploration | cliff [FIGURE.png]
"""

import sys

import tabrl
from tabrl.views import figures
from tabrl.views.curves import draw_curves

SINGLE_PANEL_WIDTH = 6.5  # inches


def record_curves(model, agents, **options):
    """Train each agent, and return its learning curves under its legend label."""
    return {
        label: tabrl.learn(model, agent, **options).to_frame() for label, agent in agents.items()
    }


def plot_passive_agents():
    """Direct utility estimation, ADP and TD learn the optimal policy's values on the 4×3 grid."""
    agents = {
        "direct utility": "direct-utility",
        "ADP": "passive-adp",
        "TD": "passive-td(power(5, 1))",
    }
    grid = tabrl.load("grid-4x3")
    curves = record_curves(grid, agents, policy="optimal", episodes=300, seeds=100)
    figure, (panel,) = figures.panels(1, width=SINGLE_PANEL_WIDTH)
    draw_curves(panel, curves, "episode", "rms_error")
    panel.set(yscale="log", xlabel="Trials")
    panel.autoscale(axis="y")
    return figure


def plot_prioritized_sweeping():
    """Prioritized sweeping needs as few steps as certainty equivalence, and fewer backups."""
    agents = {
        "certainty equivalence": "certainty-equivalent(random)",
        "one backup": "one-backup(random)",
        "prioritized sweeping": "prioritized-sweeping(random)",
    }
    static_maze = tabrl.load("changing-maze", change_at=10**9)
    curves = record_curves(
        static_maze, agents, steps=15_000, seeds=15, checkpoints=50, max_episode_steps=10**6
    )
    figure, (steps_panel, backups_panel) = figures.panels(2)
    draw_curves(steps_panel, curves, "step", "rms_error")
    draw_curves(backups_panel, curves, "backups", "rms_error")
    backups_panel.set(xscale="log")
    return figure


def plot_learning_rates():
    """A constant learning rate does not converge, and 1/n removes the initial bias too slowly."""
    schedules = {
        "0.1": 0.1,
        "1/n": "power(1, 1)",
        "1/√n": "power(1, 0.5)",
        "10/(9 + n)": "power(10, 1)",
    }
    agents = {label: f"passive-td({schedule})" for label, schedule in schedules.items()}
    random_walk = tabrl.load("random-walk")
    curves = record_curves(random_walk, agents, policy="uniform", episodes=3000, seeds=100)
    figure, (panel,) = figures.panels(1, width=SINGLE_PANEL_WIDTH)
    draw_curves(panel, curves, "episode", "rms_error")
    panel.set(yscale="log")
    panel.autoscale(axis="y")
    return figure


def plot_exploration_rules():
    """On the chain with rewards 10, −5 and 50, a greedy agent converges to the reward of 10."""
    rules = {
        "greedy": "greedy",
        "ε-greedy, 0.2": "epsilon-greedy(0.2)",
        "Boltzmann, cooling": "boltzmann(linear(100, 1, 1000))",
    }
    agents = {label: f"certainty-equivalent({rule})" for label, rule in rules.items()}
    curves = record_curves(tabrl.load("chain"), agents, steps=2000, seeds=41, max_episode_steps=40)
    figure, (return_panel, regret_panel) = figures.panels(2)
    draw_curves(return_panel, curves, "step", "return")
    draw_curves(regret_panel, curves, "step", "regret")
    return figure


def plot_cliff_walking():
    """Q-learning follows the cliff's edge and falls while exploring; SARSA takes a safer path."""
    agents = {"SARSA": "sarsa(0.5)", "Q-learning": "q-learning(0.5)"}
    curves = record_curves(tabrl.load("cliff"), agents, episodes=500, seeds=200, checkpoints=25)
    figure, (panel,) = figures.panels(1, width=SINGLE_PANEL_WIDTH)
    draw_curves(panel, curves, "episode", "return")
    panel.set(ylim=(-120, 0))
    return figure


COMPARISONS = {
    "passive": plot_passive_agents,
    "sweeping": plot_prioritized_sweeping,
    "rates": plot_learning_rates,
    "exploration": plot_exploration_rules,
    "cliff": plot_cliff_walking,
}


def main(arguments):
    if not arguments or arguments[0] not in COMPARISONS:
        sys.exit(__doc__)
    name = arguments[0]
    output_path = arguments[1] if len(arguments) > 1 else f"{name}.png"
    plot_comparison = COMPARISONS[name]
    figure = plot_comparison()
    figure.suptitle(plot_comparison.__doc__, size="medium", wrap=True)
    figures.finish(figure, output_path)
    print(f"Wrote {output_path}")


if __name__ == "__main__":
    main(sys.argv[1:])
