from django.urls import path

from linkweb.projects import api, views

urlpatterns = [
    path("projects/<uuid:project_id>/team/", views.team, name="team"),
    path(
        "projects/<uuid:project_id>/team/<str:username>/remove/",
        views.remove_member,
        name="remove-member",
    ),
    path(
        "projects/<uuid:project_id>/team/<str:username>/invitation/",
        views.reinvite,
        name="reinvite",
    ),
    path(
        "api/v1/projects/<uuid:project_id>/members/<str:username>/invitation/",
        api.MemberInvitation.as_view(),
    ),
    path("api/v1/projects/<uuid:project_id>/members/", api.MemberList.as_view()),
    path("api/v1/projects/<uuid:project_id>/members/<str:username>/", api.MemberDetail.as_view()),
]
