// Replays learning on a grid, from the JSON that `_build_replay` in report.py embeds in the page.
// Users' labels reach the page only through textContent.
const WALL = -1;
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const MAX_SIDE_WITH_NUMBERS = 12;
const MAX_SIDE_WITH_ARROWS = 40;
const MAX_NARROW_BOARD_COLUMNS = 8;
const MIN_LEVEL_FOR_BLACK_TEXT = 0.55; // Lower levels of the palette are dark.
const FRAME_MILLISECONDS = 400;

function appendElement(parent, name, attributes = {}) {
  const namespace = name === "svg" ? SVG_NAMESPACE : parent.namespaceURI;
  const element = parent.appendChild(document.createElementNS(namespace, name));
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

// In JSON, an infinity is the string "inf" or "-inf", and NaN is null.
function formatNumber(value) {
  if (typeof value !== "number") return (value ?? "undefined").replace("inf", "∞").replace("-", "−");
  const needsExponent = Math.abs(value) >= 1e5 || (value !== 0 && Math.abs(value) < 1e-3);
  const text = needsExponent ? value.toExponential(0) : String(Number(value.toPrecision(3)));
  return text.replace("-", "−");
}

function computeFiniteRange(arrays) {
  const finite = arrays.flat().filter(Number.isFinite);
  if (finite.length === 0) return { low: 0, high: 0 };
  return {
    low: finite.reduce((low, value) => Math.min(low, value)),
    high: finite.reduce((high, value) => Math.max(high, value)),
  };
}

function clampLevel(level) {
  return Math.min(Math.max(level, 0), 1);
}

// A scale maps a number to a level of the palette, from 0 to 1.
function createValueScale(phases) {
  const { low, high } = computeFiniteRange(phases.map(phase => phase.values));
  return {
    lowLabel: `Values from ${formatNumber(low)}`,
    highLabel: `to ${formatNumber(high)}`,
    getLevel(value) {
      if (typeof value === "string") return value === "inf" ? 1 : 0;
      return high > low ? clampLevel((value - low) / (high - low)) : 0.5;
    },
  };
}

function createVisitScale(agents) {
  const { high } = computeFiniteRange(agents.map(agent => agent.visits.at(-1)));
  return {
    lowLabel: "Visits, on a log scale, from 0",
    highLabel: `to ${formatNumber(high)}`,
    getLevel: visitCount => clampLevel(Math.log1p(visitCount) / Math.log1p(high || 1)),
  };
}

function createTile(svg, row, column, side) {
  const hasNumber = side <= MAX_SIDE_WITH_NUMBERS;
  const hasArrow = side <= MAX_SIDE_WITH_ARROWS;
  const border = hasArrow ? { stroke: "#ccc", "stroke-width": 0.02 } : { "shape-rendering": "crispEdges" };
  const rectangle = appendElement(svg, "rect", { x: column, y: row, width: 1, height: 1, ...border });
  const appendText = (offset, fontSize) =>
    appendElement(svg, "text", { x: column + 0.5, y: row + offset, "font-size": fontSize });

  const tile = { rectangle, tooltip: appendElement(rectangle, "title"), arrow: null, number: null };
  if (hasNumber) {
    tile.arrow = appendText(0.34, 0.42);
    tile.number = appendText(0.74, 0.25);
  } else if (hasArrow) {
    tile.arrow = appendText(0.5, 0.8);
  }
  return tile;
}

function createBoard(parent, title, cells) {
  const figure = appendElement(parent, "figure");
  const caption = appendElement(figure, "figcaption");
  appendElement(caption, "b").textContent = title;
  const subtitle = appendElement(caption, "span");
  const svg = appendElement(figure, "svg", { viewBox: `0 0 ${cells[0].length} ${cells.length}`, role: "img" });
  const side = Math.max(cells.length, cells[0].length);
  const tiles = cells.map((states, row) => states.map((_, column) => createTile(svg, row, column, side)));
  return { subtitle, tiles };
}

function paintTile(tile, { fill, textColor = "black", arrow = "", number = "" }) {
  tile.rectangle.setAttribute("fill", fill);
  tile.tooltip.textContent = `${arrow} ${number}`;
  for (const [element, text] of [[tile.arrow, arrow], [tile.number, number]]) {
    if (element === null) continue;
    element.textContent = text;
    element.setAttribute("fill", textColor);
  }
}

function paintBoard(board, { phase, numbers, actions, scale, isShown }) {
  phase.cells.forEach((states, row) => states.forEach((state, column) => {
    const tile = board.tiles[row][column];
    if (state === WALL || !isShown(state)) {
      paintTile(tile, { fill: state === WALL ? "#888" : "white" });
      return;
    }
    const level = scale.getLevel(numbers[state]);
    paintTile(tile, {
      fill: PALETTE[Math.round(level * (PALETTE.length - 1))],
      textColor: level < MIN_LEVEL_FOR_BLACK_TEXT ? "white" : "black",
      arrow: phase.terminalStates.has(state) ? "" : phase.arrows[actions[state]] ?? "",
      number: formatNumber(numbers[state]),
    });
  }));
}

// Returns a function that draws one checkpoint. Its `quantity` is "values" or "visits".
function createRenderer(root) {
  const replay = JSON.parse(root.querySelector("script").textContent);
  const { eras: phases, agents } = replay;
  for (const phase of phases) phase.terminalStates = new Set(phase.terminal);
  const findPhase = step => phases.findLast(phase => phase.begins < step);
  const scales = { values: createValueScale(phases), visits: createVisitScale(agents) };

  const cells = phases[0].cells;
  const container = root.querySelector(".boards");
  const minBoardWidth = cells[0].length > MAX_NARROW_BOARD_COLUMNS ? "24rem" : "14rem";
  container.style.gridTemplateColumns = `repeat(auto-fit, minmax(min(${minBoardWidth}, 100%), 1fr))`;
  const referenceBoard = createBoard(container, replay.referenceTitle, cells);
  const agentBoards = agents.map(agent => createBoard(container, agent.label, cells));

  return (checkpoint, quantity) => {
    agents.forEach((agent, index) => {
      const phase = findPhase(agent.steps[checkpoint]);
      const visits = agent.visits[checkpoint];
      paintBoard(agentBoards[index], {
        phase,
        numbers: agent[quantity][checkpoint],
        actions: agent.actions[checkpoint],
        scale: scales[quantity],
        isShown: state => visits[state] > 0 || (quantity === "values" && phase.terminalStates.has(state)),
      });
      agentBoards[index].subtitle.textContent = `${replay.metricName}: ${formatNumber(agent.scores[checkpoint])}`;
    });

    const phase = findPhase(agents[0].steps[checkpoint]);
    paintBoard(referenceBoard, {
      phase,
      numbers: phase.values,
      actions: phase.actions,
      scale: scales.values,
      isShown: () => true,
    });
    referenceBoard.subtitle.textContent = `start value: ${formatNumber(phase.start_value)}`;

    root.querySelector("output").textContent = replay.checkpointLabels[checkpoint];
    const legend = root.querySelector(".scale");
    legend.firstChild.textContent = scales[quantity].lowLabel;
    legend.lastChild.textContent = scales[quantity].highLabel;
  };
}

function initializeReplay(root) {
  const slider = root.querySelector("input");
  const playButton = root.querySelector("button");
  const quantitySelect = root.querySelector("select");
  const renderCheckpoint = createRenderer(root);
  let timer = null;

  function redraw() {
    renderCheckpoint(Number(slider.value), quantitySelect.value);
  }

  function stopPlayback() {
    clearInterval(timer);
    timer = null;
    playButton.textContent = "Play";
  }

  function showNextCheckpoint() {
    slider.stepUp();
    redraw();
    if (slider.value === slider.max) stopPlayback();
  }

  function startPlayback() {
    if (slider.value === slider.max) slider.value = 0;
    playButton.textContent = "Pause";
    timer = setInterval(showNextCheckpoint, FRAME_MILLISECONDS);
    redraw();
  }

  playButton.onclick = () => (timer === null ? startPlayback() : stopPlayback());
  slider.oninput = () => {
    stopPlayback();
    redraw();
  };
  quantitySelect.onchange = redraw;
  redraw();
}

document.querySelectorAll(".replay").forEach(initializeReplay);
