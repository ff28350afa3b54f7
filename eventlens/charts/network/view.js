// Draws a scene, in the dashboard and in the exported page alike.
function drawScene(root, scene, onClick = () => {}) {
  root.querySelector(".legend").replaceChildren(...scene.legend.map(legendEntry));
  root.classList.toggle("process", Boolean(scene.picture));
  (scene.picture ? drawProcess : drawNetwork)(root, scene, onClick);
  root.dataset.markers = scene.nodes.length;
  root.dataset.edges = scene.edges.length;
}

// The picture is SVG, in which export.py has escaped every name. One too wide to read scrolls.
function drawProcess(root, scene, onClick) {
  const map = root.querySelector(".map");
  map.network?.destroy();
  map.network = map.placement = null;
  const picture = new DOMParser().parseFromString(scene.picture, "image/svg+xml").documentElement;
  picture.style.setProperty("--full-width", `${picture.getAttribute("width")}px`);
  picture.onclick = ({ target }) => {
    const { marker, edge } = target.closest("g")?.dataset ?? {};
    if (marker) onClick({ marker });
    else if (edge) onClick({ edge });
  };
  const scrolled = map.scrollLeft;
  map.replaceChildren(picture);
  map.scrollLeft = scrolled;
}

// Names go to the canvas or to vis's plain-text titles, and never into HTML.
function drawNetwork(root, scene, onClick) {
  const style = getComputedStyle(root);
  const ink = style.color;
  const paper = style.getPropertyValue("--st-background-color").trim() || "#ffffff";

  const nodes = scene.nodes.map((node) => ({
    ...node,
    opacity: node.dim ? 0.2 : 1,
    borderWidth: node.focus ? 4 : 1,
    color: { background: node.colour, border: node.focus ? ink : paper },
    font: { color: node.dim ? "#8c8c8c80" : ink, size: 15, strokeWidth: 3, strokeColor: paper },
  }));
  const edges = scene.edges.map((edge) => ({
    ...edge,
    arrows: { to: { enabled: edge.arrow, scaleFactor: 0.6 } },
    smooth: edge.arrow && { type: "curvedCW", roundness: 0.08 },
    color: {
      color: edge.focus ? ink : edge.colour,
      hover: ink,
      highlight: ink,
      opacity: edge.focus ? 1 : edge.dim ? 0.1 : 0.75,
    },
  }));

  const map = root.querySelector(".map");
  const placement = JSON.stringify([
    map.clientWidth,
    scene.nodes.map((node) => [node.id, node.x, node.y, node.dim]),
  ]);
  const camera = map.placement === placement && {
    position: map.network.getViewPosition(),
    scale: map.network.getScale(),
  };
  map.network?.destroy();
  map.placement = placement;
  const network = (map.network = new vis.Network(map, { nodes, edges }, {
    physics: false,
    layout: { improvedLayout: false, randomSeed: 0 },
    interaction: { hover: true, tooltipDelay: 120, selectable: true },
    nodes: { shape: "dot", chosen: false },
  }));
  const lit = scene.nodes.filter((node) => !node.dim).map((node) => node.id);
  const fit = () => network.fit({ nodes: lit.length > 1 ? lit : [], maxZoomLevel: 1.25 });
  network.once("afterDrawing", () => (camera ? network.moveTo(camera) : fit()));
  network.on("resize", () => requestAnimationFrame(() => network.body && fit()));
  network.on("click", (click) => {
    const node = scene.nodes.find((each) => each.id === click.nodes[0]);
    const edge = click.edges.length ? network.body.data.edges.get(click.edges[0]) : null;
    if (node) onClick({ marker: node.name });
    else if (edge?.name) onClick({ edge: edge.name });
  });
  root.querySelector(".fit").onclick = () => network.fit();
}

function legendEntry({ label, colour, line }) {
  const entry = document.createElement("span");
  const swatch = entry.appendChild(document.createElement("i"));
  swatch.className = line ?? "dot";
  swatch.style.color = colour;
  entry.appendChild(document.createElement("bdi")).textContent = label;
  return entry;
}
