"""How it works: what is the algorithm doing, step by step?"""

from pathboost.dashboard.teaching.controls import show_controls, show_quiz
from pathboost.dashboard.teaching.step_view import (
    show_conclusion,
    show_introduction,
    show_molecules,
    show_stages,
    show_step_summary,
)
from pathboost.dashboard.widgets import show_header

show_header("How it works", "What is the algorithm doing, step by step?")
lesson, step_number, has_quiz = show_controls()
if step_number == 0:
    show_introduction(lesson)
elif has_quiz and not show_quiz(lesson, step_number):
    show_stages(lesson, step_number, revealed=False)
    show_molecules(lesson, step_number, revealed=False)
else:
    show_step_summary(lesson, step_number)
    show_molecules(lesson, step_number, revealed=True)
    show_stages(lesson, step_number, revealed=True)
    if step_number == len(lesson.steps):
        show_conclusion()
