// The structure editor. The server prepends the source of OpenChemLib as the string constant LIBRARY.
const libraryPromise = import(URL.createObjectURL(new Blob([LIBRARY], { type: "text/javascript" })));
const MONOVALENT_ATOMIC_NUMBERS = [1, 9, 17, 35, 53];

// The editor makes every metal bond dative, which would turn a chloride into HCl: make H and halide bonds single.
// Also put the donor of each dative bond first, as a molfile requires. Returns whether a bond type changed.
function normalizeMetalBonds(molecule, Molecule) {
  let changed = false;
  molecule.ensureHelperArrays(Molecule.cHelperNeighbours);
  for (let bond = 0; bond < molecule.getAllBonds(); bond++) {
    if (molecule.getBondType(bond) !== Molecule.cBondTypeMetalLigand) continue;
    const ends = [0, 1].map((end) => molecule.getBondAtom(end, bond));
    if (molecule.isMetalAtom(ends[0])) ends.reverse().forEach((atom, end) => molecule.setBondAtom(end, bond, atom));
    const [donor] = ends;
    const isTerminal = molecule.getAllConnAtomsPlusMetalBonds(donor) === 1 && !molecule.getAtomCharge(donor);
    if (isTerminal && MONOVALENT_ATOMIC_NUMBERS.includes(molecule.getAtomicNo(donor))) {
      molecule.setBondType(bond, Molecule.cBondTypeSingle);
      changed = true;
    }
  }
  return changed;
}

export default function ({ data, parentElement, setStateValue }) {
  if (parentElement.querySelector(".editor")) return;
  const container = parentElement.appendChild(document.createElement("div"));
  container.className = "editor";
  container.style.cssText = "height: 380px; border: 1px solid #8886; border-radius: 0.5rem; overflow: hidden; background: #fff";
  // Typing an element's symbol must not trigger the keyboard shortcuts of the page.
  for (const type of ["keydown", "keyup"]) container.addEventListener(type, (event) => event.stopPropagation());
  libraryPromise.then(({ CanvasEditor, Molecule }) => {
    const editor = new CanvasEditor(container);
    if (data.molfile) editor.setMolecule(Molecule.fromMolfile(data.molfile));
    let debounceTimer;
    editor.setOnChangeListener(({ type, isUserEvent }) => {
      if (type !== "molecule" || !isUserEvent) return;
      clearTimeout(debounceTimer);
      debounceTimer = setTimeout(() => {
        const molecule = editor.getMolecule();
        if (normalizeMetalBonds(molecule, Molecule)) editor.moleculeChanged();
        setStateValue("molfile", molecule.getAllAtoms() ? molecule.toMolfileV3() : "");
      }, 400);
    });
    container.dataset.ready = true;
  });
}
