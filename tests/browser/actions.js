// What several tests do in a page.

export function button(within, name) {
  return within.getByRole('button', { name, exact: true });
}

/** The Card page's one box for a comment, a steer or a question. */
export function messageBox(page) {
  return page.getByRole('textbox', { name: 'Message', exact: true });
}

/** Waits until a screen reader would have been told that something was done. */
export function seeConfirmation(page, text) {
  return page.getByRole('status').getByText(text).waitFor();
}

export async function followLink(page, name) {
  const arrived = page.waitForEvent('load');
  await page.getByRole('link', { name }).click();
  await arrived;
}

/** Presses a button, and returns the status of the request that it makes with that method. */
export async function statusOfPressing(page, target, method) {
  const replied = page.waitForResponse((response) => response.request().method() === method);
  await target.click();
  return (await replied).status();
}

/** Answers each of a page's questions as `agrees` then says, and keeps them in `asked`. */
export function answerQuestions(page) {
  const person = { agrees: false, asked: [] };
  page.context().removeAllListeners('dialog');
  page.on('dialog', (dialog) => {
    person.asked.push(dialog.message());
    return person.agrees ? dialog.accept() : dialog.dismiss();
  });
  return person;
}

export function pastePicture(box, bytes = Buffer.from('pixels')) {
  return box.evaluate(
    (element, bytes) => {
      const file = new File([new Uint8Array(bytes)], 'shot.png', { type: 'image/png' });
      const clipboardData = new DataTransfer();
      clipboardData.items.add(file);
      element.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }));
    },
    [...bytes],
  );
}
