// Attaches chosen and pasted files, and steps through an agent's questions.

import { all, call, complain, on } from './api.js';

/**
 * @param {string | undefined} card
 * @param {File} file
 */
async function attach(card, file) {
  const url = await new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: reject });
    reader.readAsDataURL(file);
  });
  return call(`POST /api/cards/${card}/attachments`, { filename: file.name, data_base64: url.split(',')[1] ?? '' });
}

on('change', '[data-attaches-to]', async (element) => {
  const input = /** @type {HTMLInputElement} */ (element);
  for (const file of input.files ?? []) await attach(input.dataset.attachesTo, file).catch(complain);
  input.value = '';
});

on('paste', '[data-takes-images]', async (element, event) => {
  const box = /** @type {HTMLTextAreaElement} */ (element);
  for (const image of [...(event.clipboardData?.files ?? [])].filter((file) => file.type.startsWith('image/'))) {
    event.preventDefault();
    const insert = (/** @type {{id: number}} */ { id }) => box.setRangeText(`![Image](/api/attachments/${id})\n`, box.selectionStart, box.selectionEnd, 'end');
    await attach(box.dataset.takesImages, image).then(insert, complain);
  }
});

/** @param {HTMLElement} step */
function answerIn(step) {
  const fields = /** @type {HTMLInputElement[]} */ (all(':checked, textarea', step));
  return fields.map((field) => field.value.trim()).filter(Boolean).join('\n');
}

/**
 * @param {HTMLElement[]} steps
 * @param {number} index
 */
function show(steps, index) {
  steps.forEach((step, other) => (step.hidden = other !== index));
  all('input, textarea', steps[index])[0].focus();
}

on('submit', '[data-stepper]', (form, event) => {
  const steps = all('fieldset', form);
  const current = steps.findIndex((step) => !step.hidden);
  const isAnswered = answerIn(steps[current]) !== '';
  if (!isAnswered || current + 1 < steps.length) {
    event.preventDefault();
    return show(steps, current + Number(isAnswered));
  }
  const answers = steps.map((step) => (steps.length > 1 ? `**${step.dataset.prompt}**\n${answerIn(step)}` : answerIn(step)));
  all('[name=answer]', form)[0].setAttribute('value', answers.join('\n\n'));
});

on('click', '[data-step-back]', (button) => {
  const steps = all('fieldset', button.closest('form') ?? undefined);
  show(steps, steps.findIndex((step) => step.contains(button)) - 1);
});
