def test_notebook_shows_figure_as_png(markup_model):
    assert markup_model.plot()._repr_png_().startswith(b"\x89PNG")
