/**
 * The first half of a double-click often takes its button away, and puts another in that place. The second half then
 * goes nowhere.
 */
export function ignoreStrayClicks(): void {
  let first: { control: Element | null; label: string | null | undefined } | undefined;
  const onClick = (event: MouseEvent): void => {
    const control = (event.target as Element).closest('button, a');
    const label = control?.textContent;
    if (event.detail === 1) first = { control, label };
    if (event.detail < 2 || !control || (control === first?.control && label === first.label)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  window.addEventListener('click', onClick, { capture: true });
}
