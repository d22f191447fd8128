from tests.views.helpers import list_texts, list_y_data


def test_parameters_are_those_of_best_model(fits):
    best_model = fits.comparison()["model"][0]
    expected = fits.to_frame().filter(model=best_model)["learning_rate"].to_list()
    assert list(fits.plot(kind="parameters").axes[0].lines[0].get_xdata()) == expected


def test_several_models_are_compared_by_default(fits):
    assert "BIC above the best" in list_texts(fits.plot())


def test_recovery_shows_fitted_values_and_model_shares(recovery):
    fitted_values = recovery.parameters.filter(parameter="learning_rate")["fitted"].to_list()
    assert fitted_values in list_y_data(recovery.plot())
    assert recovery.plot(kind="models").axes[0].images[0].get_array().tolist() == [[1]]
