from tests.views.helpers import list_texts, list_y_data


def test_bandit_choices_are_drawn_over_arm_means(bandit_run):
    arm_means = bandit_run.trials(1)["mean_2"].to_list()
    assert arm_means in list_y_data(bandit_run.plot(kind="choices(seed=1)"))


def test_subject_choices_show_model_probabilities(fits):
    figure = fits.plot(kind="choices")
    assert "Probability\nof the choice" in list_texts(figure)
    assert fits.trials()["probability"].to_list() in list_y_data(figure)
