// A field that may hold a suggested amount.

/** Makes typing replace what the field holds when it is entered. A second tap places the caret. @param {HTMLInputElement} field */
export function selectOnEntry(field) {
  let entering = false;
  field.addEventListener('focus', () => field.select());
  // The tap that gives the focus goes on to place the caret, which undoes that selection.
  field.addEventListener('pointerdown', () => {
    entering = document.activeElement !== field;
  });
  field.addEventListener('click', () => {
    if (entering) field.select();
    entering = false;
  });
}
