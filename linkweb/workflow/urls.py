from django.urls import path

from linkweb.workflow import actions
from linkweb.workflow.api import method as method_api
from linkweb.workflow.api import projects as project_api
from linkweb.workflow.api import scores as score_api
from linkweb.workflow.api import setup as setup_api
from linkweb.workflow.views import method as method_views
from linkweb.workflow.views import projects as project_views
from linkweb.workflow.views import scores as score_views
from linkweb.workflow.views import setup as setup_views

PROJECT = "projects/<uuid:project_id>"
COMMANDS = {
    "cancel": actions.cancel_job,
    "retry": actions.retry_job,
    "stop": actions.stop_review,
    "thresholds/revert": actions.revert_thresholds,
}

urlpatterns = [
    path("projects/new/", project_views.new_project, name="new-project"),
    path(f"{PROJECT}/settings/", project_views.rules, name="rules"),
    path(f"{PROJECT}/settings/method/", method_views.method, name="method"),
    path(f"{PROJECT}/settings/method/reuse/", method_views.reuse, name="reuse-weights"),
    path(f"{PROJECT}/imported/", score_views.imported, name="imported"),
    path(f"api/v1/{PROJECT}/imported/", score_api.Imported.as_view()),
    path(f"{PROJECT}/resume/", project_views.resume, name="resume"),
    path(f"{PROJECT}/thresholds/apply/", project_views.apply_thresholds, name="apply-thresholds"),
    path(f"{PROJECT}/delete/", project_views.delete, name="delete-project"),
    path(f"{PROJECT}/setup/", setup_views.files, name="setup"),
    path(f"{PROJECT}/setup/columns/", setup_views.columns, name="setup-columns"),
    path(f"{PROJECT}/setup/comparisons/", setup_views.comparisons, name="setup-comparisons"),
    path(f"{PROJECT}/setup/rules/", setup_views.rules, name="setup-rules"),
    path(f"{PROJECT}/setup/spec/", setup_views.replace_draft, name="setup-spec"),
    path(f"{PROJECT}/setup/start/", setup_views.start, name="setup-start"),
    path("api/v1/datasets/<uuid:dataset_id>/settings/", setup_api.DatasetSettings.as_view()),
    path("api/v1/datasets/<uuid:dataset_id>/file/", setup_api.DatasetFile.as_view()),
    path(f"api/v1/{PROJECT}/setup/", setup_api.SetupDetail.as_view()),
    path(f"api/v1/{PROJECT}/setup/start/", setup_api.Start.as_view()),
    path(f"api/v1/{PROJECT}/setup/draft.toml", setup_api.Draft.as_view(), name="setup-toml"),
    path(f"api/v1/{PROJECT}/spec/", setup_api.ChangeSpec.as_view()),
    path("api/v1/projects/", project_api.ProjectList.as_view()),
    path(f"api/v1/{PROJECT}/", project_api.ProjectDetail.as_view()),
    path(f"api/v1/{PROJECT}/rules/", project_api.Rules.as_view()),
    path(f"api/v1/{PROJECT}/thresholds/apply/", project_api.AppliedThresholds.as_view()),
    path(f"api/v1/{PROJECT}/method/", method_api.MethodDetail.as_view()),
    path(f"api/v1/{PROJECT}/method/reuse/", method_api.ReuseWeights.as_view()),
    path(f"api/v1/{PROJECT}/method/figures/", method_api.Figures.as_view()),
    path(f"api/v1/{PROJECT}/resume/", project_api.ResumeReview.as_view()),
]
for name, action in COMMANDS.items():
    urlpatterns += [
        path(f"{PROJECT}/{name}/", project_views.command, {"action": action}, name=name),
        path(f"api/v1/{PROJECT}/{name}/", project_api.ProjectCommand.as_view(command=action)),
    ]
