// Steps through an agent's questions.

import { all, on } from './api.js';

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
