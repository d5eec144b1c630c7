// Shows an agent's questions one at a time, and sends the answers as one text.

import { findAll, get, on } from './dom.js';

/** @param {HTMLElement} question */
function answerTo(question) {
  const fields = /** @type {HTMLInputElement[]} */ (findAll(':checked, textarea', question));
  const texts = fields.map((field) => field.value.trim());
  return texts.filter((text) => text !== '').join('\n');
}

/** @param {HTMLElement[]} questions */
function combinedAnswer(questions) {
  if (questions.length === 1) return answerTo(questions[0]);
  const parts = questions.map(
    (question) => `**${question.dataset.prompt}**\n${answerTo(question)}`,
  );
  return parts.join('\n\n');
}

/**
 * @param {HTMLElement[]} questions
 * @param {number} index
 */
function showQuestion(questions, index) {
  for (const question of questions) question.hidden = question !== questions[index];
  get('input, textarea', questions[index]).focus();
}

on('submit', '[data-stepper]', (form, event) => {
  const questions = findAll('fieldset', form);
  const current = questions.findIndex((question) => !question.hidden);
  const next = answerTo(questions[current]) === '' ? current : current + 1;
  if (next < questions.length) {
    event.preventDefault();
    showQuestion(questions, next);
  } else {
    get('[name=answer]', form).setAttribute('value', combinedAnswer(questions));
  }
});

on('click', '[data-step-back]', (button) => {
  const questions = findAll('fieldset', button.closest('form') ?? document);
  const current = questions.findIndex((question) => question.contains(button));
  showQuestion(questions, current - 1);
});
