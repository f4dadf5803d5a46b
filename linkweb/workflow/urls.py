from django.urls import path

from linkweb.workflow import actions, api, views

PROJECT = "projects/<uuid:project_id>"
COMMANDS = {"cancel": actions.cancel_job, "retry": actions.retry_job, "stop": actions.stop_review}

urlpatterns = [
    path("projects/new/", views.new_project, name="new-project"),
    path(f"{PROJECT}/settings/", views.rules, name="rules"),
    path(f"{PROJECT}/resume/", views.resume, name="resume"),
    path("api/v1/projects/", api.ProjectList.as_view()),
    path(f"api/v1/{PROJECT}/", api.ProjectDetail.as_view()),
    path(f"api/v1/{PROJECT}/rules/", api.Rules.as_view()),
    path(f"api/v1/{PROJECT}/resume/", api.ResumeReview.as_view()),
]
for name, action in COMMANDS.items():
    urlpatterns += [
        path(f"{PROJECT}/{name}/", views.command, {"action": action}, name=name),
        path(f"api/v1/{PROJECT}/{name}/", api.ProjectCommand.as_view(command=action)),
    ]
