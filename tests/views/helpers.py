from matplotlib.text import Text

MARKUP_LABEL = "<b>$\\oops{$"


def list_texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def list_y_data(figure):
    """The y coordinates of each line of each panel."""
    return [list(line.get_ydata()) for panel in figure.axes for line in panel.lines]
